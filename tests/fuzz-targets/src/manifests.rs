//! A manifest. A worker must take it exactly if `bind` can make the same function, and give it the
//! same hash. Shipped by the client, that function must then end on the worker as it does here.

use std::{collections::HashSet, sync::LazyLock};

use bytes::Bytes;
use serde_json::{Value as Json, json};
use tensorpen::{AttrValue, ErrorKind::*, Function, Module, Part, Result, Tensor};
use tensorpen_proto::{
    self as pb, attribute,
    manifest::{self, binding::Value},
};

use crate::{
    choices::Choices,
    guest::Guest,
    requests::Link,
    rig::{ENDINGS, Rig, accepted, binary, run, settings},
};

pub const INTERFACES: [&str; 3] = [
    r#"{"name":"net","doc":"","params":[{"name":"x","dtype":"f32","dims":["n",null]},{"name":"a/b","dims":[2]}],"results":[{"name":"y:0"}],"callees":[]}"#,
    r#"{"name":"net","doc":"","params":[{"name":"x"}],"results":[{"name":"y"}],"callees":["leaf"]}"#,
    r#"{"name":"net","doc":"","params":[{"name":"table"}],"results":[],"callees":[]}"#,
];

/// Each function, and the names that can be bound to it.
const FUNCTIONS: [(&str, &[&str]); 4] = [
    ("leaf", &["xs", "n", "note", "x", "floats"]),
    ("branch", &["leaf", "other", "xs"]),
    ("stateful", &["table", "n", "xs", "v"]),
    ("model", &["_interface", "table", "x", "a/b", "leaf"]),
];

/// Two that differ only in their hashes.
pub static MODULES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| ["a", "b"].map(module));

/// Its functions return their list, and `branch` what its callees do, so all bindings show.
fn module(mark: &str) -> Vec<u8> {
    let list = |name: &str| json!({"name": name, "list": true});
    let optional = |name: &str, kind: &str| json!({"name": name, "kind": kind, "optional": true});
    let n = json!({"name": "n", "type": "int", "default": 0});
    let declare = |guest: Guest, mut signature: Json, body: &str| {
        signature["results"] = json!([list("ys")]);
        let echo = "(loop $next (if (i32.lt_u (local.get $i) (call $arg_count #0)) (then
            (call $result (call $x (local.get $i)))
            (local.set $i (i32.add (local.get $i) #1)) (br $next))))";
        guest.declare(signature, &format!("{echo} {body}"))
    };
    let nest = |at: usize, len: usize| {
        format!(
            "(call $call_start (local.tee $id (call $call_new #{at} #{len})) #0 #0)
             (if (call $wait (local.get $id)) (then (call $error_raise (local.get $id)) (return #2)))
             (call $give_i32 (call $call_result_count (local.get $id)))"
        )
    };
    let x = json!({"name": "x", "dtype": "f32", "shape": "[2, _]", "optional": true});
    let leaf = json!({"name": "leaf", "params": [list("xs"), optional("note", "text"), x],
        "attrs": [n, {"name": "floats", "type": "floats", "optional": true}]});
    let branch = json!({"name": "branch", "params": [list("xs")], "callees": ["leaf", "other"]});
    let stateful = json!({"name": "stateful", "params": [list("xs"), optional("v", "variable")], "init": "start"});
    let start =
        json!({"name": "start", "role": "init", "params": [{"name": "table"}], "attrs": [n]});
    let model = json!({"name": "model", "params": [list("xs")], "init": "load"});
    let load = json!({"name": "load", "role": "init", "params": [optional("table", "tensor")],
        "attrs": [{"name": "_interface", "type": "string"}]});
    let guest =
        Guest::new().data(256, format!("leafother{mark}")).declare(start, "").declare(load, "");
    let guest = declare(guest, leaf, "(call $give_i64 (call $n))");
    let guest = declare(guest, branch, &(nest(256, 4) + &nest(260, 5)));
    binary(&declare(declare(guest, stateful, ""), model, ""))
}

fn tensors() -> [Tensor; 4] {
    let floats = Tensor::from_slice(&[2, 1], &[1f32, 2.]);
    let (text, bytes) = (Tensor::from_slice(&[2], b"hi"), Tensor::from_slice(&[1], &[0xffu8]));
    [floats, text, bytes, Tensor::from_slice::<bool>(&[0, 3], &[])].map(Result::unwrap)
}

struct Fixture {
    rig: Rig,
    link: Link,
    /// Of the modules, and then of the tensors.
    hashes: Vec<Bytes>,
}

static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let link = Link::start(settings(), "1GiB");
    let mut fixture =
        Fixture { rig: Rig::new(settings().workers([&link.address])), link, hashes: Vec::new() };
    fixture.hashes = fixture.put_parts();
    fixture
});

pub fn check(input: &[u8]) -> bool {
    let Fixture { rig, link, hashes } = &*FIXTURE;
    let manifest = choose(&mut Choices(input), hashes);
    let mut registered = link.register(manifest.clone());
    if registered == Err(NotFound) {
        // The worker may forget what is not in use.
        FIXTURE.put_parts();
        registered = link.register(manifest.clone());
    }
    let modules = MODULES.each_ref().map(|wasm| rig.context.register(wasm).unwrap());
    let twin = FIXTURE.bind_all(&modules, manifest.clone());
    let hash = twin.as_ref().map(|function| function.hash().as_bytes().to_vec());
    assert_eq!(registered.as_ref().ok().map(|hash| hash.to_vec()), hash, "{manifest:?}");
    twin.into_iter().for_each(|function| assert_travels(&function));
    modules.into_iter().for_each(|module| rig.context.remove(&module).unwrap());
    rig.assert_unharmed();
    hash.is_some()
}

fn assert_travels(function: &Function) {
    let parts = function.parts();
    assert!(
        matches!(parts[0], Part::Function { hash, is_entry: true, .. } if hash == function.hash())
    );
    assert!(parts.iter().enumerate().all(|(at, part)| !parts[..at].contains(part)), "{parts:?}");
    let [here, there] = ["/job:localhost", "/job:worker"].map(|device| {
        let outcome = run(function.call().device(device));
        accepted(outcome.clone(), ENDINGS);
        outcome.map_err(|error| error.kind())
    });
    let ran_out = |outcome: &Result<_, _>| matches!(outcome, Err(DeadlineExceeded | LimitExceeded));
    assert!(here == there || ran_out(&here) || ran_out(&there), "{here:?} but {there:?}");
}

impl Fixture {
    fn put_parts(&self) -> Vec<Bytes> {
        let modules = MODULES.iter().map(|wasm| self.link.put(None, wasm));
        let tensor = |tensor: Tensor| {
            let shape = tensor.shape().iter().map(|&size| size as u64).collect();
            self.link.put(
                Some(pb::TensorType { dtype: tensor.dtype().code(), shape }),
                tensor.as_bytes(),
            )
        };
        modules.chain(tensors().map(tensor)).collect()
    }

    /// The manifest's entry, made by the public API.
    fn bind_all(&self, modules: &[Module; 2], manifest: pb::Manifest) -> Option<Function> {
        let place = |hash: &Bytes| self.hashes.iter().position(|known| known == hash);
        let bound = |outcome| accepted(outcome, &[InvalidArgument, InvalidModule, NotFound]);
        let mut functions: Vec<Function> = Vec::new();
        for manifest::Function { module_hash, name, mut bindings } in manifest.functions {
            let mut function = bound(modules.get(place(&module_hash)?)?.function(&name))?;
            // In another order than the worker's, which must not matter.
            bindings.reverse();
            bindings.sort_by_key(|binding| binding.name != "_interface");
            let mut seen = HashSet::new();
            for manifest::Binding { name, value } in bindings {
                function = match value.filter(|_| seen.insert(name.clone()))? {
                    Value::Attribute(value) => bound(function.bind(&name, attr(value)?))?,
                    Value::Function(at) => {
                        bound(function.bind(&name, functions.get(at as usize)?))?
                    }
                    Value::Tensors(list) if list.hashes.is_empty() => return None,
                    Value::Tensors(list) => {
                        list.hashes.iter().try_fold(function, |function, hash| {
                            bound(function.bind(&name, &tensors()[place(hash)?.checked_sub(2)?]))
                        })?
                    }
                };
            }
            functions.push(function);
        }
        functions.pop()
    }
}

fn attr(attribute: pb::Attribute) -> Option<AttrValue> {
    Some(match attribute.value? {
        attribute::Value::Int(value) => value.into(),
        attribute::Value::Float(value) => value.into(),
        attribute::Value::Bool(value) => value.into(),
        attribute::Value::String(value) => value.into(),
        attribute::Value::Ints(list) => list.values.into(),
        attribute::Value::Floats(list) => list.values.into(),
        attribute::Value::Bools(list) => list.values.into(),
        attribute::Value::Strings(list) => list.values.into(),
    })
}

pub fn any_attribute(choices: &mut Choices) -> pb::Attribute {
    use attribute::{Bools, Floats, Ints, Strings, Value};
    let float = |choices: &mut Choices| f64::from_bits(choices.wild());
    let text = |choices: &mut Choices| choices.word(&["", "CPU:1"]);
    let value = match choices.below(9) {
        0 => Value::Int(choices.wild() as i64),
        1 => Value::Float(float(choices)),
        2 => Value::Bool(choices.one_in(2)),
        3 => Value::String(text(choices)),
        4 => Value::Ints(Ints { values: choices.list(3, |choices| choices.wild() as i64) }),
        5 => Value::Floats(Floats { values: choices.list(3, float) }),
        6 => Value::Bools(Bools { values: choices.list(3, |choices| choices.one_in(2)) }),
        7 => Value::Strings(Strings { values: choices.list(3, text) }),
        _ => return pb::Attribute { value: None },
    };
    pb::Attribute { value: Some(value) }
}

fn choose(choices: &mut Choices, hashes: &[Bytes]) -> pb::Manifest {
    let hash = |choices: &mut Choices, usual: &[Bytes]| match choices.below(64) {
        63 => vec![7u8; choices.pick(&[0, 31, 32])].into(),
        62 => choices.pick(hashes),
        _ => choices.pick(usual),
    };
    let mut functions = Vec::new();
    for place in 0..choices.pick(&[1, 2, 3, 4, 1, 2, 70, 0]) {
        let (name, names) = choices.pick(&FUNCTIONS);
        let binding = |choices: &mut Choices, name: &str| {
            let attribute = |value| Value::Attribute(pb::Attribute { value: Some(value) });
            let sort = if choices.one_in(32) {
                choices.pick(&["n", "any", "leaf", "xs", ""])
            } else {
                name
            };
            let value = match sort {
                "" => None,
                "_interface" => {
                    Some(attribute(attribute::Value::String(choices.word(&INTERFACES))))
                }
                "n" => Some(attribute(attribute::Value::Int(choices.wild() as i64))),
                "floats" | "any" => Some(Value::Attribute(any_attribute(choices))),
                "leaf" | "other" => {
                    let earlier = (place as u64).wrapping_sub(choices.pick(&[1, 1, 2]));
                    Some(Value::Function(choices.mostly(earlier) as u32))
                }
                _ => {
                    let count = choices.pick(if sort == "xs" {
                        &[1, 2, 3, 0]
                    } else {
                        &[1, 1, 1, 1, 1, 2]
                    });
                    let hashes = (0..count).map(|_| hash(choices, &hashes[2..])).collect();
                    Some(Value::Tensors(manifest::Hashes { hashes }))
                }
            };
            let name = if choices.one_in(32) { choices.word(names) } else { name.to_owned() };
            manifest::Binding { name, value }
        };
        let mut bindings = Vec::new();
        for (rank, name) in names.iter().enumerate() {
            // The first names are those that a call needs.
            if choices.one_in(4) == (rank > 1) {
                bindings.push(binding(choices, name));
            }
        }
        let turn = choices.below(bindings.len() + 1);
        bindings.rotate_left(turn);
        let (module_hash, name) = (hash(choices, &hashes[..2]), choices.word(&[name]));
        functions.push(manifest::Function { module_hash, name, bindings });
    }
    pb::Manifest { functions }
}
