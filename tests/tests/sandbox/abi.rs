//! `docs/abi.md` and the host agree.

use std::fs;

use tensorpen::{Context, Tensor};
use tensorpen_tests::{Place, at_places, repo_root};

use crate::{guest::IMPORTS, support::*};

at_places!([Local, Worker]: the_example_returns_its_argument, a_guest_may_import_every_host_call);

fn page() -> String {
    fs::read_to_string(repo_root().join("docs/abi.md")).unwrap()
}

/// A host call as the page gives it.
pub struct HostCall {
    pub name: String,
    pub params: Vec<String>,
    pub result: Option<String>,
}

pub fn host_calls() -> Vec<HostCall> {
    let parse = |line: &str| {
        let (name, rest) = line.strip_prefix("| `")?.split('`').next()?.split_once('(')?;
        let (params, result) = rest.split_once(')')?;
        Some(HostCall {
            name: name.to_owned(),
            params: params.split_terminator(", ").map(str::to_owned).collect(),
            result: result.strip_prefix(" -> ").map(str::to_owned),
        })
    };
    page().lines().filter_map(parse).collect()
}

pub fn is_id(name: &str) -> bool {
    name == "id" || name.ends_with("_id")
}

#[test]
fn the_page_lists_the_released_host_calls() {
    let ty = |name: &String| if is_id(name) || name == "offset" { " i64" } else { " i32" };
    let import = |HostCall { name, params, result }: HostCall| {
        let types: String = params.iter().map(ty).collect();
        let params = if types.is_empty() { types } else { format!(" (param{types})") };
        let result = result.map_or(String::new(), |result| format!(" (result{})", ty(&result)));
        format!("(import \"tensorpen_v1\" \"{name}\" (func ${name}{params}{result}))")
    };
    let documented: Vec<_> = host_calls().into_iter().map(import).collect();
    assert_eq!(documented, IMPORTS.lines().skip(1).collect::<Vec<_>>());
}

fn a_guest_may_import_every_host_call(place: Place) {
    let site = place.site();
    let text = format!(
        r#"(module {IMPORTS} (memory (export "memory") 0)
             (@custom "tensorpen" "{{\"abi\": 1, \"name\": \"f\"}}")
             (func (export "tensorpen_task") (param i32 i32 i32))
             (func (export "tensorpen:f") (result i32) (i32.const 0)))"#
    );
    let module = site.context.register(text).unwrap();
    assert_eq!(module.imports().len(), host_calls().len());
    site.call(&module.only_function().unwrap()).succeeds();
}

fn example() -> String {
    page().split("```wat").nth(1).unwrap().split("```").next().unwrap().to_owned()
}

fn the_example_returns_its_argument(place: Place) {
    let site = place.site();
    let same = site.context.register(example()).unwrap().function("same").unwrap();
    let x = Tensor::from_slice(&[2, 2], &[1.5f32, -2.0, 0.0, f32::INFINITY]).unwrap();
    assert_eq!(site.call(&same).arg(&x).tensors(), [x]);
}

#[test]
fn a_module_is_named_by_the_hash_of_its_binary() {
    use sha2::{Digest, Sha256};
    let context = Context::builder().no_cache().build().unwrap();
    let binary = wat::parse_str(example()).unwrap();
    let digest: String = Sha256::digest(&binary).iter().map(|byte| format!("{byte:02x}")).collect();
    for form in [binary, example().into(), format!("\u{feff};; A comment\r\n{}", example()).into()]
    {
        assert_eq!(context.register(form).unwrap().hash().to_string(), digest);
    }
}
