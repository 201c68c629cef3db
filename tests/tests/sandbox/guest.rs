//! Writes guests in the text format. In the code given to it, `#7` is short for `(i32.const 7)` and
//! `##7` for `(i64.const 7)`. Host calls go by their names, beside those of `helpers.wat`.

use serde_json::{Value, json};

pub const IMPORTS: &str = include_str!("../../guests/wat/imports.wat");
pub const HOSTILE: &str = include_str!("../../guests/wat/hostile.wat");
const WASI: &str = include_str!("../../guests/wat/wasi.wat");
const HELPERS: &str = include_str!("../../guests/wat/helpers.wat");

#[derive(Clone)]
pub struct Guest {
    pages: usize,
    fields: String,
}

impl Guest {
    /// One page of memory, and the function `same`, which returns its first argument.
    pub fn new() -> Self {
        Self { pages: 1, fields: String::new() }.function("same", "(call $result (call $x #0))")
    }

    /// With the function `f` too.
    pub fn of(body: &str) -> Self {
        Self::new().function("f", body)
    }

    pub fn pages(self, pages: usize) -> Self {
        Self { pages, ..self }
    }

    pub fn field(mut self, field: &str) -> Self {
        self.fields += &expand(field);
        self.fields.push('\n');
        self
    }

    pub fn data(self, address: usize, bytes: impl AsRef<[u8]>) -> Self {
        self.field(&format!("(data #{address} {})", quoted(bytes.as_ref())))
    }

    /// A function that takes and returns any tensors, has the attribute `n` and may call `same`.
    pub fn function(self, name: &str, body: &str) -> Self {
        let signature = json!({
            "name": name,
            "params": [{"name": "xs", "list": true}],
            "attrs": [{"name": "n", "type": "int", "default": 0}],
            "results": [{"name": "ys", "list": true}],
            "callees": ["same"],
        });
        self.declare(signature, body)
    }

    /// The body has the locals `$id`, `$other`, `$p` and `$i`, and returns 0 if it reaches its end.
    pub fn declare(self, mut signature: Value, body: &str) -> Self {
        signature.as_object_mut().unwrap().entry("abi").or_insert(json!(1));
        let name = signature["name"].as_str().unwrap();
        self.field(&format!("(@custom \"tensorpen\" {})", quoted(signature.to_string().as_bytes())))
            .field(&format!(
                "(func (export \"tensorpen:{name}\") (result i32)
                   (local $id i64) (local $other i64) (local $p i32) (local $i i32) {body} #0)"
            ))
    }

    /// Imports only what it names, since some imports bring rules with them.
    pub fn text(&self) -> String {
        let code = format!("{HELPERS}{}", self.fields);
        let is_used = |line: &&str| {
            line.split('"').nth(3).is_some_and(|name| code.contains(&format!("(call ${name}")))
        };
        let imports: Vec<_> = IMPORTS.lines().chain(WASI.lines()).filter(is_used).collect();
        let (imports, pages) = (imports.join("\n"), self.pages);
        format!("(module\n{imports}\n(memory (export \"memory\") {pages})\n{code})")
    }
}

/// Runs `body` with `$i` from 0 to below `count`, which is at least 1.
pub fn repeat(count: usize, body: &str) -> String {
    format!(
        "(local.set $i #0)
         (loop $next {body}
           (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) #1)) #{count})))"
    )
}

fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.iter().map(|byte| format!("\\{byte:02x}")).collect::<String>())
}

fn expand(mut code: &str) -> String {
    let mut text = String::new();
    while let Some((before, rest)) = code.split_once('#') {
        let (ty, rest) = rest.strip_prefix('#').map_or(("i32", rest), |rest| ("i64", rest));
        let number;
        (number, code) = rest.split_at(rest.find([' ', ')', '\n']).unwrap_or(rest.len()));
        text += &format!("{before}({ty}.const {number})");
    }
    text + code
}
