//! Writes models. A node is a line such as `y mask = Op x _ w axis=1 perm=[1,0] mode=edge`, where
//! `_` is an input left out, `@name` refers to a function's attribute, and `$name` is a subgraph.

use tensorpen_guest::AnyTensor;

pub fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

pub fn int(number: u64, value: i64) -> Vec<u8> {
    [varint(number << 3), varint(value as u64)].concat()
}

pub fn field(number: u64, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let bytes = bytes.as_ref();
    [&varint(number << 3 | 2), &varint(bytes.len() as u64), bytes].concat()
}

fn names(number: u64, names: &str) -> Vec<u8> {
    let each = |name| field(number, if name == "_" { "" } else { name });
    names.split_whitespace().flat_map(each).collect()
}

/// A tensor without its data.
pub fn header(name: &str, element: i64, dims: &[i64]) -> Vec<u8> {
    let dims = dims.iter().flat_map(|&size| int(1, size)).collect();
    [dims, int(2, element), field(8, name)].concat()
}

pub fn tensor_message(name: &str, tensor: &AnyTensor) -> Vec<u8> {
    let dims: Vec<i64> = tensor.shape().iter().map(|&size| size as i64).collect();
    [header(name, tensor.dtype().code().into(), &dims), field(9, tensor.as_bytes())].concat()
}

/// `name`, or `name:CODE:DIM,DIM` for a declared type.
fn value_info(text: &str) -> Vec<u8> {
    let [name, element, dims] = *Vec::from_iter(text.split(':')) else { return field(1, text) };
    let dim = |dim: &str| field(1, dim.parse().map_or(field(2, dim), |size| int(1, size)));
    let shape: Vec<u8> = dims.split_terminator(',').flat_map(dim).collect();
    let ty = [int(1, element.parse().unwrap()), field(2, shape)].concat();
    [field(1, name), field(2, field(1, ty))].concat()
}

fn attribute(text: &str, bodies: &[(&str, &Graph)]) -> Vec<u8> {
    let (name, value) = text.split_once('=').unwrap();
    let float = |number: u64, text: &str| {
        [varint(number << 3 | 5), text.parse::<f32>().unwrap().to_le_bytes().into()].concat()
    };
    let items = value.trim_matches(['[', ']']).split_terminator(',');
    let (ty, payload) = match value.split_at(1) {
        ("@", reference) => (0, field(21, reference)),
        ("$", body) => (5, field(6, &bodies.iter().find(|(name, _)| *name == body).unwrap().1.0)),
        ("[", _) if value.contains('.') => (6, items.flat_map(|item| float(7, item)).collect()),
        ("[", _) => (7, items.flat_map(|item| int(8, item.parse().unwrap())).collect()),
        _ if value.contains('.') => (1, float(2, value)),
        _ => value.parse().map_or((3, field(4, value)), |value| (2, int(3, value))),
    };
    [field(1, name), int(20, ty), payload].concat()
}

/// Nodes, apart by semicolons, as fields of this number.
fn nodes(number: u64, text: &str, bodies: &[(&str, &Graph)]) -> Vec<u8> {
    let node = |line: &str| {
        let (outputs, call) = line.split_once(" = ").unwrap();
        let mut words = call.split_whitespace();
        let callee = words.next().unwrap();
        let (domain, name) = callee.rsplit_once('.').unwrap_or(("", callee));
        let argument = |word: &str| match word.contains('=') {
            true => field(5, attribute(word, bodies)),
            false => names(1, word),
        };
        let arguments = words.flat_map(argument).collect();
        field(number, [names(2, outputs), field(4, name), field(7, domain), arguments].concat())
    };
    text.split_terminator(';').flat_map(node).collect()
}

#[derive(Clone)]
pub struct Graph(pub Vec<u8>);

pub fn graph(inputs: &str, lines: &str, outputs: &str) -> Graph {
    graph_with(inputs, lines, outputs, &[])
}

pub fn graph_with(inputs: &str, lines: &str, outputs: &str, bodies: &[(&str, &Graph)]) -> Graph {
    let ports = |number, text: &str| {
        text.split_whitespace().flat_map(|port| field(number, value_info(port))).collect()
    };
    Graph([ports(11, inputs), nodes(1, lines, bodies), ports(12, outputs)].concat())
}

impl Graph {
    pub fn with(self, name: &str, tensor: AnyTensor) -> Self {
        self.with_field(5, tensor_message(name, &tensor))
    }

    pub fn with_field(mut self, number: u64, message: Vec<u8>) -> Self {
        self.0.extend(field(number, message));
        self
    }

    pub fn model(&self, opset: i64) -> Vec<u8> {
        [int(1, 10), field(7, &self.0), field(8, int(2, opset))].concat()
    }
}

/// A function of the domain `local`, to append to a model.
pub fn function(name: &str, opset: i64, [inputs, lines, outputs, defaults]: [&str; 4]) -> Vec<u8> {
    let defaults = defaults.split_whitespace().flat_map(|text| field(11, attribute(text, &[])));
    let callee = [field(1, name), field(10, "local"), field(9, int(2, opset))].concat();
    let body = [names(4, inputs), nodes(7, lines, &[]), names(5, outputs)].concat();
    field(25, [callee, body, defaults.collect()].concat())
}
