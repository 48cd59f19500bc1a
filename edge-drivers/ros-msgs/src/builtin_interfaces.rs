const NANOS_PER_SECOND: i64 = 1_000_000_000;

macro_rules! seconds_and_nanoseconds {
    ($ros_type:literal => $name:ident) => {
        messages! {
            #[derive(Copy, Eq, PartialOrd, Ord)]
            $ros_type => $name {
                sec: i32,
                nanosec: u32,
            }
        }

        impl $name {
            /// Saturates at what 32 bits of seconds can hold.
            pub fn from_nanos(nanos: i64) -> Self {
                let seconds = nanos.div_euclid(NANOS_PER_SECOND);
                Self {
                    sec: seconds.clamp(i32::MIN.into(), i32::MAX.into()) as i32,
                    nanosec: nanos.rem_euclid(NANOS_PER_SECOND) as u32,
                }
            }

            pub fn as_nanos(self) -> i64 {
                i64::from(self.sec) * NANOS_PER_SECOND + i64::from(self.nanosec)
            }

            pub fn from_secs_f64(seconds: f64) -> Self {
                Self::from_nanos((seconds * 1e9).round() as i64)
            }

            pub fn as_secs_f64(self) -> f64 {
                f64::from(self.sec) + f64::from(self.nanosec) * 1e-9
            }
        }
    };
}

seconds_and_nanoseconds!("builtin_interfaces/msg/Time" => Time);
seconds_and_nanoseconds!("builtin_interfaces/msg/Duration" => Duration);
