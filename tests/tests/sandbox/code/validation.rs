//! Registering a module happens outside the limits on compiling, so it has bounds of its own.

use tensorpen::ErrorKind::InvalidModule;

use super::*;

fn register(guest: &Guest) -> tensorpen::Result<tensorpen::Module> {
    Context::builder().no_cache().build()?.register(guest.text())
}

/// `$many` gives a thousand values, and `$all` takes them.
fn wide(function: &str) -> Guest {
    let values = "i32 ".repeat(1000);
    module(1).field(&format!(
        "(type $gives (func (result {values}))) (type $takes (func (param {values})))
         (func $many (type $gives) unreachable) (func $all (type $takes)) {function}"
    ))
}

#[test]
fn a_small_module_cannot_make_validation_long() {
    for function in [
        format!("(func {} unreachable)", "call $many ".repeat(5000)),
        format!("(func unreachable {})", "call $all ".repeat(5000)),
        format!("(func (type $gives) call $many #0 br_table {})", "0 ".repeat(5000)),
        format!("(func (type $gives) {})", "return_call $many ".repeat(5000)),
        format!("(func unreachable {})", "block (type $takes) unreachable end ".repeat(5000)),
        "(func (type $takes))".repeat(5000),
    ] {
        refused(register(&wide(&function)), InvalidModule, &["too costly"]);
    }
}

#[test]
fn a_large_module_cannot_make_validation_take_much_memory() {
    let tall = format!("(func {} unreachable)", "call $many ".repeat(1100));
    let guest = wide(&tall).pages(20).field(&format!("(data #0 \"{}\")", "x".repeat(MIB)));
    refused(register(&guest), InvalidModule, &["operands or blocks"]);
}

#[test]
fn wide_functions_in_moderation_are_fine() {
    register(&wide(&format!("(func {})", "call $many call $all ".repeat(100)))).unwrap();
}

#[test]
fn an_export_of_the_wrong_type_is_refused_at_once() {
    for (export, name) in [
        (r#"(func (export "_initialize") (result i32) #0)"#, "`_initialize`"),
        (r#"(global (export "_initialize") i32 #0)"#, "`_initialize`"),
        (r#"(func (export "tensorpen_task") (param i32 i32 i64))"#, "`tensorpen_task`"),
    ] {
        refused(register(&module(1).field(export)), InvalidModule, &[name, "must be a function"]);
    }
}
