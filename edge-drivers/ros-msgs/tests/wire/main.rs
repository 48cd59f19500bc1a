//! Decoders against damaged bytes. tests/cdr compares good bytes with an outside implementation.

mod catalogue;

use leo_ros_msgs::action_msgs::GetResultResponse;
use leo_ros_msgs::builtin_interfaces::Time;
use leo_ros_msgs::nav2_msgs::{NavigateToPoseResult, NavigateToPoseResultHumble};
use leo_ros_msgs::sensor_msgs::Image;
use leo_ros_msgs::{Message, decode, encode};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use catalogue::{Visitor, visit_all};

const HEADER: usize = 4;

/// A valid message with short strings and sequences, found by decoding small random words.
fn sample<M: Message>(random: &mut ChaCha8Rng) -> Vec<u8> {
    let found = (0..1000).find_map(|_| {
        let words = (0..1500).flat_map(|_| random.random_range(0..3_u32).to_le_bytes());
        decode::<M>(&[0, 1, 0, 0].into_iter().chain(words).collect::<Vec<_>>()).ok()
    });
    encode(&found.expect(M::TYPE))
}

/// The worst case is a growing list of empty strings: 24 bytes for 4, held twice while it doubles.
fn assert_bounded<M: Message>(bytes: &[u8]) {
    let used = allocation_counter::measure(|| drop(decode::<M>(bytes))).bytes_max;
    let allowed = 2048 + 20 * bytes.len() as u64;
    assert!(
        used <= allowed,
        "{}: {used} bytes for {}",
        M::TYPE,
        bytes.len()
    );
}

#[test]
fn every_truncation_is_an_error_and_trailing_bytes_are_not() {
    struct Truncate(ChaCha8Rng);
    impl Visitor for Truncate {
        fn visit<M: Message>(&mut self, name: &'static str) {
            for _ in 0..3 {
                let bytes = sample::<M>(&mut self.0);
                for length in 0..bytes.len() {
                    assert!(decode::<M>(&bytes[..length]).is_err(), "{name}, {length}");
                }
                let padded = [&bytes[..], &[0xff; 7]].concat();
                assert_eq!(encode(&decode::<M>(&padded).unwrap()), bytes, "{name}");
            }
        }
    }
    visit_all(&mut Truncate(ChaCha8Rng::seed_from_u64(1)));
}

#[test]
fn an_absurd_length_anywhere_takes_no_more_memory_than_the_bytes_justify() {
    struct Inflate(ChaCha8Rng);
    impl Visitor for Inflate {
        fn visit<M: Message>(&mut self, _: &'static str) {
            let good = sample::<M>(&mut self.0);
            for offset in (HEADER..good.len().saturating_sub(3)).step_by(4) {
                for (length, zeros) in [(u32::MAX, 0), (1 << 31, 0), (1 << 20, 0), (!0, 8192)] {
                    let mut bytes = good.clone();
                    bytes[offset..offset + 4].copy_from_slice(&length.to_le_bytes());
                    if zeros > 0 {
                        // Zeros are valid as elements of any kind, so the decoder keeps going.
                        bytes.truncate(offset + 4);
                        bytes.resize(offset + zeros, 0);
                    }
                    assert_bounded::<M>(&bytes);
                }
            }
        }
    }
    visit_all(&mut Inflate(ChaCha8Rng::seed_from_u64(2)));
}

#[test]
fn noise_in_either_byte_order_is_survived() {
    struct Scramble(ChaCha8Rng);
    impl Visitor for Scramble {
        fn visit<M: Message>(&mut self, _: &'static str) {
            let good = sample::<M>(&mut self.0);
            for round in 0..100 {
                let mut bytes = good.clone();
                bytes[1] = round % 2;
                for _ in 0..=round / 10 {
                    bytes[self.0.random_range(HEADER..good.len())] = self.0.random();
                }
                assert_bounded::<M>(&bytes);
            }
        }
    }
    visit_all(&mut Scramble(ChaCha8Rng::seed_from_u64(3)));
}

#[test]
fn an_image_is_copied_once() {
    let image = Image {
        data: vec![7; 3 << 20],
        ..Image::default()
    };
    let bytes = encode(&image);
    let used = allocation_counter::measure(|| assert!(decode::<Image>(&bytes).unwrap() == image));
    assert_eq!((used.count_total, used.bytes_max), (1, 3 << 20));
}

#[test]
fn another_encoding_is_named() {
    let error = decode::<Time>(&[0, 7, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "12 bytes are not a builtin_interfaces/msg/Time: \
         the header says encoding 0x0007, which is not plain CDR"
    );
}

#[test]
fn humbles_result_type_reads_the_status_of_a_later_distribution() {
    let bytes = encode(&GetResultResponse {
        status: 6,
        result: NavigateToPoseResult {
            error_code: 208,
            error_msg: "no path".into(),
        },
    });
    let response = decode::<GetResultResponse<NavigateToPoseResultHumble>>(&bytes);
    assert_eq!(response.unwrap().status, 6);
}

#[test]
fn times_convert_on_both_sides_of_zero() {
    let before = Time::from_secs_f64(-0.25);
    assert_eq!((before.sec, before.nanosec), (-1, 750_000_000));
    assert_eq!(before.as_secs_f64(), -0.25);
    let nanos = 1_798_765_432_123_456_789;
    assert_eq!(Time::from_nanos(nanos).as_nanos(), nanos);
    assert_eq!(Time::from_nanos(i64::MAX).sec, i32::MAX);
}
