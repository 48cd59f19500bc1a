//! What each kind of thing looks like. Every shape reaches all six sides of its box.

use glam::Vec3;

use crate::mesh::{Colour, Finish, Mesh};

const WHOLE: [f32; 2] = [-0.5, 0.5];
pub(crate) const DARK: Colour = [42, 44, 50];
pub(crate) const STEEL: Colour = [120, 124, 132];
const WOOD: Colour = [172, 124, 78];
const STONE: Colour = [205, 200, 188];
const SKIN: Colour = [226, 176, 142];
const TROUSERS: Colour = [52, 62, 92];
const LEAVES: Colour = [62, 128, 62];

/// `size_m` is depth, width and height.
pub(crate) fn of_kind(kind: &str, size_m: Vec3, colour: Option<Colour>) -> Mesh {
    let is_seated = size_m.z < 1.5 && size_m.x > 0.4 * size_m.z;
    let (draw, usual): (fn(&mut Mesh, Colour), Colour) = match kind.to_lowercase().as_str() {
        "person" if is_seated => (seated_person, [200, 60, 55]),
        "person" => (person, [200, 60, 55]),
        "chair" => (chair, [58, 104, 160]),
        "desk" | "table" | "dining table" => (desk, WOOD),
        "tv" => (tv, DARK),
        "lamp" => (lamp, [255, 226, 150]),
        "bookshelf" => (bookshelf, [128, 86, 54]),
        "bottle" => (bottle, [36, 140, 84]),
        "bin" | "trash can" => (bin, [48, 122, 104]),
        "ball" | "sports ball" => (ball, [240, 120, 30]),
        "potted plant" | "plant" => (plant, LEAVES),
        "tree" => (tree, LEAVES),
        "building" => (building, STONE),
        "pavilion" => (pavilion, [176, 48, 40]),
        _ => (plain_box, [176, 152, 118]),
    };
    let mut mesh = Mesh::new(size_m);
    draw(&mut mesh, colour.unwrap_or(usual));
    mesh
}

pub(crate) fn photo_panel(size_m: Vec3) -> Mesh {
    let mut mesh = Mesh::new(size_m);
    mesh.block([-0.5, 0.3], WHOLE, [0.0, 1.0], STEEL);
    mesh.panel(0.5, WHOLE, [0.0, 1.0], Finish::Photo);
    mesh
}

fn plain_box(mesh: &mut Mesh, colour: Colour) {
    mesh.block(WHOLE, WHOLE, [0.0, 1.0], colour);
}

fn person(mesh: &mut Mesh, shirt: Colour) {
    for y in [-0.17, 0.17] {
        mesh.block([-0.3, 0.5], [y - 0.1, y + 0.1], [0.0, 0.04], DARK);
        let leg = [[0.6, 0.04], [0.8, 0.28], [1.05, 0.5]];
        mesh.turned([-0.05, y], [0.32, 0.17], &leg, Finish::Matt(TROUSERS));
    }
    upper_body(mesh, [-0.05, 0.45], 0.48, shirt);
}

fn seated_person(mesh: &mut Mesh, shirt: Colour) {
    for y in [-0.18, 0.18] {
        mesh.block([0.18, 0.5], [y - 0.1, y + 0.1], [0.0, 0.05], DARK);
        let shin = [[0.7, 0.05], [1.0, 0.42], [0.0, 0.46]];
        mesh.turned([0.29, y], [0.11, 0.15], &shin, Finish::Matt(TROUSERS));
        mesh.block([-0.45, 0.3], [y - 0.15, y + 0.15], [0.35, 0.45], TROUSERS);
    }
    upper_body(mesh, [-0.29, 0.21], 0.38, shirt);
}

/// Trunk, arms and head from the height `hips` up, around `x` and `half_depth` to either side.
fn upper_body(mesh: &mut Mesh, [x, half_depth]: [f32; 2], hips: f32, shirt: Colour) {
    let z = |share: f32| hips + share * (1.0 - hips);
    let trunk = [
        [0.0, 0.0],
        [0.92, 0.0],
        [0.86, 0.25],
        [1.0, 0.58],
        [0.9, 0.67],
        [0.2, 0.72],
    ];
    let raised = |[radius, share]: [f32; 2]| [radius, z(share)];
    mesh.turned(
        [x, 0.0],
        [half_depth, 0.37],
        &trunk.map(raised),
        Finish::Matt(shirt),
    );
    let limb = [half_depth * 0.38, 0.1];
    for y in [-0.4, 0.4] {
        let sleeve = [[0.9, 0.3], [1.0, 0.62], [0.0, 0.68]].map(raised);
        let forearm = [[0.0, -0.08], [0.7, -0.03], [0.6, 0.05], [0.85, 0.3]].map(raised);
        mesh.turned([x, y], limb, &sleeve, Finish::Matt(shirt));
        mesh.turned([x, y], limb, &forearm, Finish::Matt(SKIN));
    }
    let tall = 1.0 - hips;
    mesh.turned(
        [x, 0.0],
        limb,
        &[[1.0, 0.68], [1.0, 0.8]].map(raised),
        Finish::Matt(SKIN),
    );
    mesh.ellipsoid(
        [x, 0.0, z(0.86)],
        [half_depth * 0.72, 0.17, tall * 0.125],
        SKIN,
    );
    let hair = [x - half_depth * 0.14, 0.0, z(0.905)];
    mesh.ellipsoid(hair, [half_depth * 0.75, 0.185, tall * 0.095], [66, 46, 34]);
}

fn chair(mesh: &mut Mesh, colour: Colour) {
    mesh.legs(0.48, [0.08; 2], [0.0, 0.44], DARK);
    mesh.block(WHOLE, WHOLE, [0.44, 0.51], colour);
    for y in [[-0.48, -0.4], [0.4, 0.48]] {
        mesh.block([-0.48, -0.4], y, [0.51, 0.66], DARK);
    }
    mesh.block([-0.5, -0.38], WHOLE, [0.66, 1.0], colour);
}

fn desk(mesh: &mut Mesh, colour: Colour) {
    let leg = (0.06 / mesh.size_m.truncate()).min(glam::Vec2::splat(0.2));
    mesh.legs(0.47, leg.into(), [0.0, 0.82], DARK);
    mesh.block([-0.46, 0.46], [-0.46, 0.46], [0.82, 0.94], dimmed(colour));
    mesh.block(WHOLE, WHOLE, [0.94, 1.0], colour);
}

fn tv(mesh: &mut Mesh, colour: Colour) {
    // A screen of 16:9, on a stand that takes up the rest of the height.
    let sill = (1.0 - mesh.size_m.y * 9.0 / 16.0 / mesh.size_m.z).clamp(0.08, 0.7);
    let z = |share: f32| sill + share * (1.0 - sill);
    mesh.block(WHOLE, [-0.25, 0.25], [0.0, 0.03], STEEL);
    mesh.block([-0.14, 0.1], [-0.04, 0.04], [0.03, sill], STEEL);
    mesh.block([-0.15, 0.15], WHOLE, [sill, 1.0], colour);
    let screen = [-0.475, 0.475];
    mesh.panel(
        0.17,
        screen,
        [z(0.05), z(0.4)],
        Finish::Glowing([40, 120, 150]),
    );
    mesh.panel(
        0.17,
        screen,
        [z(0.4), z(0.95)],
        Finish::Glowing([120, 180, 240]),
    );
    let hill = [[-0.4, 0.4], [0.25, 0.4], [-0.05, 0.8], [-0.05, 0.8]];
    mesh.face(
        hill.map(|[y, share]| [0.19, y, z(share)]),
        Finish::Glowing([70, 90, 120]),
    );
}

fn lamp(mesh: &mut Mesh, shade: Colour) {
    mesh.spindle(
        &[[0.36, 0.0], [0.36, 0.02], [0.05, 0.035], [0.05, 0.8]],
        DARK,
    );
    let outline = [[0.0, 0.78], [0.5, 0.78], [0.28, 1.0], [0.0, 1.0]];
    mesh.turned([0.0; 2], [1.0; 2], &outline, Finish::Glowing(shade));
}

fn bookshelf(mesh: &mut Mesh, colour: Colour) {
    const SPINES: [Colour; 5] = [
        [178, 58, 50],
        [52, 92, 150],
        [222, 190, 96],
        [66, 128, 92],
        [226, 220, 206],
    ];
    mesh.block([-0.5, -0.44], [-0.47, 0.47], [0.0, 0.98], dimmed(colour));
    mesh.block(WHOLE, [-0.5, -0.47], [0.0, 1.0], colour);
    mesh.block(WHOLE, [0.47, 0.5], [0.0, 1.0], colour);
    for shelf in 0..=5_u8 {
        let z = f32::from(shelf) * 0.196;
        mesh.block([-0.44, 0.5], [-0.47, 0.47], [z, z + 0.02], colour);
        for book in (0..9_u8).filter(|book| shelf < 5 && (book + shelf * 4) % 7 != 6) {
            let y = -0.46 + f32::from(book) * 0.102;
            let height = 0.12 + f32::from((book * 5 + shelf * 3) % 4) * 0.015;
            let spine = SPINES[usize::from(book * 3 + shelf * 2) % SPINES.len()];
            mesh.block(
                [-0.4, 0.35],
                [y, y + 0.094],
                [z + 0.02, z + 0.02 + height],
                spine,
            );
        }
    }
}

fn bottle(mesh: &mut Mesh, glass: Colour) {
    mesh.spindle(&[[0.0, 0.0], [0.5, 0.0], [0.5, 0.2]], glass);
    mesh.spindle(&[[0.5, 0.2], [0.5, 0.45]], [240, 234, 214]);
    mesh.spindle(&[[0.5, 0.45], [0.5, 0.6], [0.2, 0.76], [0.18, 0.93]], glass);
    mesh.spindle(&[[0.21, 0.93], [0.21, 1.0], [0.0, 1.0]], [200, 50, 44]);
}

fn bin(mesh: &mut Mesh, colour: Colour) {
    mesh.block([-0.44, 0.44], [-0.44, 0.44], [0.0, 0.025], DARK);
    for (outer, z, colour) in [
        (0.47, [0.0, 0.9], colour),
        (0.5, [0.9, 1.0], dimmed(colour)),
    ] {
        for wall in [[-outer, -0.44], [0.44, outer]] {
            mesh.block(wall, [-outer, outer], z, colour);
            mesh.block([-0.44, 0.44], wall, z, colour);
        }
    }
    mesh.panel(
        0.48,
        [-0.16, 0.16],
        [0.42, 0.68],
        Finish::Decal([236, 240, 236]),
    );
}

fn ball(mesh: &mut Mesh, colour: Colour) {
    mesh.ellipsoid([0.0, 0.0, 0.5], [0.5; 3], colour);
}

fn plant(mesh: &mut Mesh, leaves: Colour) {
    mesh.spindle(
        &[[0.22, 0.0], [0.32, 0.3], [0.04, 0.28], [0.04, 0.5]],
        [178, 98, 66],
    );
    crown(mesh, leaves);
}

fn tree(mesh: &mut Mesh, leaves: Colour) {
    mesh.spindle(&[[0.06, 0.0], [0.04, 0.5]], [104, 76, 52]);
    crown(mesh, leaves);
}

fn crown(mesh: &mut Mesh, leaves: Colour) {
    mesh.ellipsoid([0.0, 0.0, 0.6], [0.5, 0.5, 0.24], dimmed(leaves));
    mesh.ellipsoid([0.04, -0.03, 0.79], [0.36, 0.36, 0.21], leaves);
}

fn building(mesh: &mut Mesh, colour: Colour) {
    const STOREY_M: f32 = 3.0;
    const BAY_M: f32 = 3.2;
    const PROUD_M: f32 = 0.03;
    let size_m = mesh.size_m;
    plain_box(mesh, colour);
    let roof_z = 1.0 + PROUD_M / size_m.z;
    let roof = [[-0.47, -0.47], [0.47, -0.47], [0.47, 0.47], [-0.47, 0.47]];
    mesh.face(
        roof.map(|[x, y]| [x, y, roof_z]),
        Finish::Decal([112, 112, 116]),
    );
    let count = |length_m: f32, each_m: f32| (length_m / each_m).clamp(1.0, 30.0) as u8;
    let storeys = count(size_m.z, STOREY_M);
    for outwards in [Vec3::X, Vec3::Y, Vec3::NEG_X, Vec3::NEG_Y] {
        let along = Vec3::Z.cross(outwards);
        let wall = outwards * (0.5 + PROUD_M / size_m.dot(outwards).abs());
        let bays = count(size_m.dot(along).abs(), BAY_M);
        for (storey, bay) in (0..storeys).flat_map(|s| (0..bays).map(move |b| (s, b))) {
            let window = [[0.22, 0.3], [0.78, 0.3], [0.78, 0.8], [0.22, 0.8]].map(|[u, v]| {
                let u = (f32::from(bay) + u) / f32::from(bays) - 0.5;
                let v = (f32::from(storey) + v) / f32::from(storeys);
                (wall + along * u + Vec3::Z * v).to_array()
            });
            let glint = (storey * 3 + bay * 5) % 4 * 11;
            mesh.face(window, Finish::Decal([58 + glint, 84 + glint, 110 + glint]));
        }
    }
}

fn pavilion(mesh: &mut Mesh, colour: Colour) {
    const TILES: Colour = [64, 96, 104];
    mesh.spindle(
        &[
            [0.48, 0.0],
            [0.48, 0.04],
            [0.43, 0.04],
            [0.43, 0.08],
            [0.0, 0.08],
        ],
        STONE,
    );
    for pillar in 0..6_u8 {
        let foot = glam::Vec2::from_angle((f32::from(pillar) * 60.0).to_radians()) * 0.35;
        mesh.turned(
            foot.into(),
            [0.028; 2],
            &[[1.0, 0.08], [1.0, 0.56]],
            Finish::Matt(colour),
        );
    }
    mesh.spindle(&[[0.0, 0.52], [0.38, 0.52], [0.38, 0.58]], colour);
    mesh.spindle(
        &[
            [0.38, 0.58],
            [0.5, 0.6],
            [0.32, 0.67],
            [0.15, 0.79],
            [0.02, 0.94],
        ],
        TILES,
    );
    mesh.ellipsoid([0.0, 0.0, 0.96], [0.035, 0.035, 0.04], [232, 186, 70]);
}

fn dimmed(colour: Colour) -> Colour {
    colour.map(|channel| channel - channel / 5)
}
