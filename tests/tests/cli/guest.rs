//! A module in text form, with a function for each thing that the command line must handle.

use serde_json::{Value, json};
use tensorpen::DType;

const ATTR_TYPES: [&str; 8] =
    ["int", "float", "bool", "string", "ints", "floats", "bools", "strings"];

const SHARED: &str = r#"
  (import "tensorpen_v1" "arg_count" (func $count (param i32) (result i32)))
  (import "tensorpen_v1" "arg" (func $arg (param i32 i32) (result i64)))
  (import "tensorpen_v1" "attr" (func $attr (param i32 i32 i32) (result i32)))
  (import "tensorpen_v1" "result" (func $result (param i64)))
  (import "tensorpen_v1" "tensor_info" (func $info (param i64 i32 i32 i32) (result i32)))
  (import "tensorpen_v1" "tensor_read" (func $read (param i64 i64 i32 i32)))
  (import "tensorpen_v1" "tensor_from" (func $from (param i32 i32 i32 i32 i32 i32) (result i64)))
  (import "tensorpen_v1" "variable_add" (func $add (param i64 i64)))
  (import "tensorpen_v1" "call_new" (func $new (param i32 i32) (result i64)))
  (import "tensorpen_v1" "call_arg" (func $pass (param i64 i32 i32 i64)))
  (import "tensorpen_v1" "call_start" (func $start (param i64 i32 i32)))
  (import "tensorpen_v1" "call_result" (func $pending (param i64 i32) (result i64)))
  (import "tensorpen_v1" "wait" (func $wait (param i64) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open"
    (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (memory (export "memory") 2)
  (global $kept (mut i32) (i32.const 0))
  (data (i32.const 64) "next")

  ;; Returns each value of a parameter.
  (func $echo (param $param i32) (local $item i32)
    (loop $more
      (if (i32.lt_u (local.get $item) (call $count (local.get $param)))
        (then
          (call $result (call $arg (local.get $param) (local.get $item)))
          (local.set $item (i32.add (local.get $item) (i32.const 1)))
          (br $more)))))
  ;; Copies the first parameter, a string, to address 1024, and gives its length.
  (func $load (result i32)
    (drop (call $info (call $arg (i32.const 0) (i32.const 0)) (i32.const 0) (i32.const 8) (i32.const 1)))
    (call $read (call $arg (i32.const 0) (i32.const 0)) (i64.const 0) (i32.const 1024) (i32.load (i32.const 8)))
    (i32.load (i32.const 8)))
  ;; Returns the bytes at address 1024.
  (func $give (param $len i32)
    (i64.store (i32.const 8) (i64.extend_i32_u (local.get $len)))
    (call $result
      (call $from (i32.const 2) (i32.const 8) (i32.const 1) (i32.const 1024) (local.get $len) (i32.const 0))))
  (func $say
    (i32.store (i32.const 20) (call $load))
    (i32.store (i32.const 16) (i32.const 1024))
    (drop (call $write (i32.const 1) (i32.const 16) (i32.const 1) (i32.const 24))))
  ;; Opens the path in the first granted folder, and fails if that is refused.
  (func $try_open (param $flags i32) (param $rights i64)
    (if (call $open (i32.const 3) (i32.const 0) (i32.const 1024) (call $load) (local.get $flags)
          (local.get $rights) (i64.const 0) (i32.const 0) (i32.const 24))
      (then unreachable)))
  (func $deep_inside unreachable)
  (func $recurse (call $recurse))
"#;

const ECHO_ONE: &str = "(call $echo (i32.const 0))";
const ECHO_TWO: &str = "(call $echo (i32.const 0)) (call $echo (i32.const 1))";
const CALL_NEXT: &str = "(local $call i64) (local $result i64)
    (local.set $call (call $new (i32.const 64) (i32.const 4)))
    (call $pass (local.get $call) (i32.const 0) (i32.const 0) (call $arg (i32.const 0) (i32.const 0)))
    (call $start (local.get $call) (i32.const 0) (i32.const 0))
    (local.set $result (call $pending (local.get $call) (i32.const 0)))
    (drop (call $wait (local.get $result)))
    (call $result (local.get $result))";

fn function(name: &str, mut signature: Value, body: &str) -> String {
    signature["abi"] = 1.into();
    signature["name"] = name.into();
    let section: String =
        signature.to_string().bytes().map(|byte| format!("\\{byte:02x}")).collect();
    format!(
        "(@custom \"tensorpen\" \"{section}\")\n\
         (func (export \"tensorpen:{name}\") (result i32) {body} (i32.const 0))\n"
    )
}

/// A function whose results are declared as its parameters are.
fn mirror(name: &str, params: Value, body: &str) -> String {
    function(name, json!({"params": params, "results": params}), body)
}

pub fn text() -> String {
    let (x, text) = (json!({"name": "x"}), json!({"name": "words", "kind": "text"}));
    let bytes = json!({"name": "blob", "kind": "bytes"});
    let total = json!({"name": "total", "kind": "variable", "access": "accumulate", "dtype": "T"});
    let alike = json!([{"name": "a", "dtype": "T"}, {"name": "b", "dtype": "T"}]);
    let real = json!([{"name": "x", "dtype": "T"}]);
    let takes_text = json!({"params": [text]});
    let mut functions = vec![
        function("same", json!({"params": [x], "results": [x], "doc": "Red\u{1b}[31m."}), ECHO_ONE),
        mirror("pair", json!([{"name": "a"}, {"name": "b"}]), ECHO_TWO),
        mirror("alike", alike, ECHO_TWO),
        function(
            "real",
            json!({"params": real, "results": real, "dtypes": {"T": ["f32", "f64"]}}),
            ECHO_ONE,
        ),
        mirror("list", json!([{"name": "xs", "list": true}]), ECHO_ONE),
        mirror("text", json!([text]), ECHO_ONE),
        mirror("bytes", json!([bytes]), ECHO_ONE),
        function(
            "add_to",
            json!({"params": [total, {"name": "x", "dtype": "T"}]}),
            "(call $add (call $arg (i32.const 0) (i32.const 0)) (call $arg (i32.const 1) (i32.const 0)))",
        ),
        function("look", json!({"params": [{"name": "v", "kind": "variable"}]}), ""),
        function("forward", json!({"params": [x], "results": [x], "callees": ["next"]}), CALL_NEXT),
        function(
            "keep",
            json!({"role": "init", "params": [bytes], "attrs": [{"name": "more", "type": "string"}]}),
            "(global.set $kept (call $load))
             (global.set $kept (i32.add (global.get $kept)
               (call $attr (i32.const 0) (i32.add (i32.const 1024) (global.get $kept)) (i32.const 99))))",
        ),
        function("kept", json!({"init": "keep", "results": [text]}), "(call $give (global.get $kept))"),
        function("say", takes_text.clone(), "(call $say)"),
        function("say_and_spin", takes_text.clone(), "(call $say) (loop $spin (br $spin))"),
        function("open", takes_text.clone(), "(call $try_open (i32.const 0) (i64.const 2))"),
        function("create", takes_text, "(call $try_open (i32.const 1) (i64.const 64))"),
        function(
            "create_and_spin",
            json!({"params": [text]}),
            "(call $try_open (i32.const 1) (i64.const 64)) (loop $spin (br $spin))",
        ),
        function("trap", json!({"results": [x, {"name": "y"}]}), "(call $deep_inside)"),
        function("recurse", json!({}), "(call $recurse)"),
        function("grow", json!({}), "(if (i32.lt_s (memory.grow (i32.const 1024)) (i32.const 0)) (then unreachable))"),
    ];
    functions.extend(DType::ALL.iter().map(|dtype| {
        mirror(&format!("as_{dtype}"), json!([{"name": "x", "dtype": dtype.name()}]), ECHO_ONE)
    }));
    functions.extend(ATTR_TYPES.map(|ty| {
        function(
            &format!("attr_{ty}"),
            json!({"attrs": [{"name": "a", "type": ty}], "results": [bytes]}),
            "(call $give (call $attr (i32.const 0) (i32.const 1024) (i32.const 999)))",
        )
    }));
    format!("(module {SHARED} {})", functions.concat())
}
