use crate::std_msgs::Header;

messages! {
    "sensor_msgs/msg/LaserScan" => LaserScan {
        header: Header,
        angle_min: f32,
        angle_max: f32,
        angle_increment: f32,
        time_increment: f32,
        scan_time: f32,
        range_min: f32,
        range_max: f32,
        ranges: Vec<f32>,
        intensities: Vec<f32>,
    }

    "sensor_msgs/msg/JointState" => JointState {
        header: Header,
        name: Vec<String>,
        position: Vec<f64>,
        velocity: Vec<f64>,
        effort: Vec<f64>,
    }

    "sensor_msgs/msg/Joy" => Joy {
        header: Header,
        axes: Vec<f32>,
        buttons: Vec<i32>,
    }

    "sensor_msgs/msg/BatteryState" => BatteryState {
        header: Header,
        voltage: f32,
        temperature: f32,
        current: f32,
        charge: f32,
        capacity: f32,
        design_capacity: f32,
        /// From 0 to 1, or NaN if it is not measured.
        percentage: f32,
        power_supply_status: u8,
        power_supply_health: u8,
        power_supply_technology: u8,
        present: bool,
        cell_voltage: Vec<f32>,
        cell_temperature: Vec<f32>,
        location: String,
        serial_number: String,
    }

    "sensor_msgs/msg/Image" => Image {
        header: Header,
        height: u32,
        width: u32,
        encoding: String,
        is_bigendian: u8,
        step: u32,
        #[serde(with = "crate::cdr::bytes")]
        data: Vec<u8>,
    }

    "sensor_msgs/msg/CompressedImage" => CompressedImage {
        header: Header,
        format: String,
        #[serde(with = "crate::cdr::bytes")]
        data: Vec<u8>,
    }

    #[derive(Copy)]
    "sensor_msgs/msg/RegionOfInterest" => RegionOfInterest {
        x_offset: u32,
        y_offset: u32,
        height: u32,
        width: u32,
        do_rectify: bool,
    }

    "sensor_msgs/msg/CameraInfo" => CameraInfo {
        header: Header,
        height: u32,
        width: u32,
        distortion_model: String,
        d: Vec<f64>,
        k: [f64; 9],
        r: [f64; 9],
        p: [f64; 12],
        binning_x: u32,
        binning_y: u32,
        roi: RegionOfInterest,
    }
}
