use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::ApproximateTokEnv;
use llguidance::{Matcher, ParserFactory};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Map, Value, json};

use super::{Parameters, declare, simplify};

/// Compiles the schema as the local planner does.
fn grammar(parameters: &Parameters) -> Matcher {
    let mut factory = ParserFactory::new_simple(&ApproximateTokEnv::single_byte_env()).unwrap();
    factory.quiet();
    let lark = format!("start: %json {}", parameters.schema());
    let parser = factory.create_parser(TopLevelGrammar::from_lark(lark.clone()));
    Matcher::new(Ok(parser.unwrap_or_else(|error| panic!("{error}\n{lark}"))))
}

#[track_caller]
fn assert_can_write(parameters: &Parameters, arguments: Value) {
    let mut grammar = grammar(parameters);
    let bytes: Vec<_> = arguments.to_string().bytes().map(u32::from).collect();
    grammar.consume_tokens(&bytes).unwrap();
    assert!(grammar.is_accepting().unwrap());
    assert_eq!(parameters.check(&arguments), Ok(arguments));
}

#[test]
fn references_unions_and_recursion_become_a_schema_that_a_model_can_follow() {
    let parameters = simplify(&json!({
        "$defs": {
            "Node": {"type": "object", "required": ["name"], "properties": {
                "name": {"type": "string", "pattern": "^(?!x)", "format": "made-up"},
                "children": {"type": "array", "items": {"$ref": "#/$defs/Node"}},
            }},
            "Unit": {"type": "string", "enum": ["m", "ft"]},
        },
        "type": "object",
        "required": ["tree", "either"],
        "properties": {
            "tree": {"allOf": [{"$ref": "#/$defs/Node"}], "description": "A tree."},
            "either": {"oneOf": [{"type": "integer"}, {"type": "number"}, {"type": "null"}]},
            "unit": {"anyOf": [{"$ref": "#/$defs/Unit"}, {"type": "null"}], "default": null},
            "labels": {"type": "object", "additionalProperties": {"type": "string"}},
            "remote": {"$ref": "other.json#/x"},
        },
    }))
    .unwrap();
    let unit = json!({"type": "string", "enum": ["m", "ft"]});
    assert_eq!(parameters.get("unit"), Some(&unit));
    let tree = json!({"name": "a", "children": [{"name": "b", "children": []}]});
    let all =
        json!({"tree": tree, "either": null, "unit": "ft", "labels": {"k": "v"}, "remote": 1});
    assert_can_write(&parameters, all);
    let refused = parameters.check(&json!({"tree": {"name": 1}, "either": 2}));
    assert_eq!(
        refused,
        Err("Bad arguments: tree.name must be text.".into())
    );
}

fn any_schema(random: &mut ChaCha8Rng, depth: u32) -> Value {
    let scalars = json!([
        0,
        -1,
        2.5,
        0.1,
        1e-9,
        1e300,
        -1e15,
        7.0,
        "x",
        "",
        true,
        null,
        [],
        {}
    ]);
    let kinds = [
        "string", "number", "integer", "array", "object", "null", "odd",
    ];
    let mut schema = Map::new();
    for _ in 0..random.random_range(0..5) {
        let inner = if depth < 3 {
            any_schema(random, depth + 1)
        } else {
            json!(true)
        };
        let mut scalar = || scalars.as_array().unwrap().choose(random).unwrap().clone();
        let (one, other) = (scalar(), scalar());
        let kind = *kinds.choose(random).unwrap();
        let choices = [
            ("type", json!(kind)),
            ("type", json!([kind, "integer"])),
            ("minimum", one.clone()),
            ("exclusiveMaximum", other.clone()),
            ("enum", json!([one, other])),
            ("const", one.clone()),
            ("items", inner.clone()),
            ("properties", json!({"a": inner, "b\"": false})),
            ("required", json!(["a", "absent", other])),
            ("anyOf", json!([inner, {"type": kind}])),
            ("oneOf", json!([])),
            ("allOf", json!([inner, {"$ref": "#"}])),
            ("$ref", json!("#/properties/x")),
            ("additionalProperties", other),
            ("not", json!({})),
        ];
        let (key, value) = choices.choose(random).unwrap().clone();
        schema.insert(key.into(), value);
    }
    schema.into()
}

#[test]
fn no_schema_of_a_server_breaks_the_grammar() {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let mut compiled = 0;
    for _ in 0..400 {
        let field = any_schema(&mut random, 0);
        let schema = json!({"properties": {"x": field}, "required": ["x"]});
        if let Ok(parameters) = simplify(&schema) {
            assert!(grammar(&parameters).compute_mask().is_ok(), "{schema}");
            compiled += 1;
        }
    }
    assert!(compiled > 350, "{compiled}");
}

#[test]
fn a_schema_that_multiplies_through_references_is_refused() {
    let level = |n: u32| {
        let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
        let fields: Map<_, _> = (0..20).map(|i| (format!("f{i}"), next.clone())).collect();
        (n.to_string(), json!({ "properties": fields }))
    };
    let levels: Map<_, _> = (0..20).map(level).collect();
    let refused = simplify(&json!({"$defs": levels, "$ref": "#/$defs/0"}));
    assert!(refused.unwrap_err().contains("parts"));
}

#[test]
fn declared_parameters_are_checked_and_completed() {
    let declared = json!({
        "count": {"type": "integer", "minimum": 1.0, "maximum": 5},
        "side": {"type": "string", "enum": ["left", "right"], "default": "left"},
        "points": {"type": "array", "optional": true, "items": "number"},
    });
    let parameters = declare(declared.as_object().unwrap()).unwrap();
    let all = json!({"count": 5, "side": "right", "points": [1.5]});
    assert_can_write(&parameters, all);
    let completed = parameters.check(&json!({"count": 3.0, "points": null}));
    assert_eq!(completed, Ok(json!({"count": 3, "side": "left"})));
    for (arguments, cause) in [
        (json!({}), "count is missing"),
        (json!({"count": 2.5}), "count must be a whole number"),
        (json!({"count": 6}), "count must be at most 5"),
        (json!({"count": 1, "side": "up"}), "side must be one of"),
        (json!({"count": 1, "points": ["1"]}), "points[0] must be"),
        (json!({"count": 1, "sid": "left"}), "sid is not one of"),
    ] {
        assert!(parameters.check(&arguments).unwrap_err().contains(cause));
    }
}
