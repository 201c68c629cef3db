//! A guest that makes the host calls that a tensor lists, so that it is compiled only once.

use serde_json::json;

use crate::guest::{Guest, IMPORTS};

const WASI: &str = include_str!("../../../guests/wat/wasi.wat");

pub const MOST_OPERANDS: usize = 12;
/// A step is its call's number and the register for its result, and then for each operand a
/// register and a number to add to it. Each is an i64.
pub const STEP_WORDS: usize = 2 + 2 * MOST_OPERANDS;
const STEP: u64 = 60_000;
const REGISTERS: u64 = 61_000;
/// The register that the function returns.
pub const STATUS: u64 = 255;

/// Where the guest has [`TEXT`], the dimensions of each of [`SHAPES`] in 16 bytes, and numbers
/// that are not yet in use.
pub const TEXT_AT: u64 = 256;
pub const SHAPES_AT: u64 = 512;
pub const SPARE_AT: u64 = 1024;
pub const TEXT: &str = "same bad bump run none xs n v script CPU:1 CPU:9 /job:localhost";
pub const LARGE: u64 = (2 << 20) + 8;
pub const SHAPES: [&[u64]; 7] = [&[4], &[], &[2], &[2, 2], &[0, 3], &[LARGE], &[2, LARGE / 4]];

/// The name and the type of each import, in the order of their numbers.
pub fn imports() -> impl Iterator<Item = (&'static str, &'static str)> {
    IMPORTS.lines().chain(WASI.lines()).filter_map(|line| {
        let mut parts = line.split('"').skip(3);
        Some((parts.next()?, parts.last()?))
    })
}

fn dispatch((number, (name, ty)): (usize, (&str, &str))) -> String {
    let (params, result) = ty.split_once("(result").unwrap_or((ty, ""));
    let types = params.split([' ', ')']).filter(|word| matches!(*word, "i32" | "i64"));
    let operand = |(place, ty)| match ty {
        "i32" => format!("(i32.wrap_i64 (call $operand #{place}))"),
        _ => format!("(call $operand #{place})"),
    };
    let call = format!("(call ${name} {})", types.enumerate().map(operand).collect::<String>());
    let value = match result {
        "" => format!("{call} ##0"),
        _ if result.contains("i32") => format!("(i64.extend_i32_u {call})"),
        _ => call,
    };
    format!("(if (i32.eq (i32.load #{STEP}) #{number}) (then {value} (return)))\n")
}

pub fn interpreter() -> Guest {
    let (step_len, dispatch) = (8 * STEP_WORDS, imports().enumerate().map(dispatch));
    let machine = format!(
        r#"(global (export "__stack_pointer") (mut i32) #59000)
        (func (export "tensorpen_task") (param $at i32) (param $task i32) (param i32)
          (i32.store8 (i32.add (local.get $at) (local.get $task)) #7))
        (func $register (param $at i32) (result i32)
          (i32.add #{REGISTERS} (i32.shl (i32.load8_u (local.get $at)) #3)))
        (func $operand (param $place i32) (result i64) (local $at i32)
          (local.set $at (i32.add #{operands} (i32.shl (local.get $place) #4)))
          (i64.add (i64.load (call $register (local.get $at))) (i64.load offset=8 (local.get $at))))
        (func $step (result i64) {dispatch} ##0)"#,
        operands = STEP + 16,
        dispatch = String::from_iter(dispatch),
    );
    // Each step is read just before it is taken, so no earlier one can have overwritten it.
    let run = format!(
        "(local.set $id (call $arg #0 #0))
         (drop (call $tensor_info (local.get $id) #0 #8 #1))
         (local.set $p (i32.mul (i32.load #8) #{step_len}))
         (loop $next (if (i32.lt_u (local.get $i) (local.get $p)) (then
           (call $tensor_read (local.get $id) (i64.extend_i32_u (local.get $i)) #{STEP} #{step_len})
           (i64.store (call $register #{result}) (call $step))
           (local.set $i (i32.add (local.get $i) #{step_len}))
           (br $next))))
         (return (i32.load #{status}))",
        result = STEP + 8,
        status = REGISTERS + 8 * STATUS,
    );
    let variable = |name, access| json!({"name": name, "kind": "variable", "access": access, "optional": true});
    let signature = json!({
        "name": "run",
        "params": [
            {"name": "script", "dtype": "i64", "shape": format!("[_, {STEP_WORDS}]")},
            {"name": "xs", "list": true},
            variable("v", "mut"), variable("w", "accumulate"), variable("r", "read"),
        ],
        "attrs": [{"name": "n", "type": "int", "default": 0}, {"name": "s", "type": "string", "optional": true}],
        "results": [{"name": "ys", "list": true}],
        "callees": ["same", "bad", "bump", "run"],
    });
    let bump = json!({"name": "bump", "params": [variable("v", "accumulate"), {"name": "xs", "list": true}]});
    let shapes =
        SHAPES.iter().flat_map(|shape| [0, 1].map(|at| shape.get(at).copied().unwrap_or(0)));
    Guest::new()
        .data(TEXT_AT as usize, TEXT)
        .data(SHAPES_AT as usize, Vec::from_iter(shapes.flat_map(u64::to_le_bytes)))
        .field(&machine)
        .declare(signature, &run)
        .declare(bump, "(call $variable_add (call $x #0) (call $arg #1 #0))")
        .function("bad", "(call $fail #256 #8) (return #1)")
}
