//! Writes ONNX models of any size, whose inputs and outputs declare no type.

use prost::encoding::{WireType, encode_key, encode_varint};

/// The fields of a `GraphProto`, by the numbers that `onnx.proto` gives them.
#[derive(Clone, Default)]
pub struct OnnxGraph(Vec<u8>);

fn int(number: u32, value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(number, WireType::Varint, &mut bytes);
    encode_varint(value, &mut bytes);
    bytes
}

fn field(number: u32, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut bytes);
    encode_varint(content.as_ref().len() as u64, &mut bytes);
    bytes.extend_from_slice(content.as_ref());
    bytes
}

impl OnnxGraph {
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, number: u32, fields: &[Vec<u8>]) -> Self {
        self.0.extend(field(number, fields.concat()));
        self
    }

    pub fn input(self, name: &str) -> Self {
        self.with(11, &[field(1, name)])
    }

    pub fn output(self, name: &str) -> Self {
        self.with(12, &[field(1, name)])
    }

    /// An initializer that is an `f32` scalar.
    pub fn constant(self, name: &str, value: f32) -> Self {
        self.with(5, &[int(2, 1), field(8, name), field(9, value.to_le_bytes())])
    }

    pub fn node(self, operator: &str, inputs: &[&str], output: &str) -> Self {
        let mut fields = vec![field(4, operator), field(2, output)];
        fields.extend(inputs.iter().map(|input| field(1, input)));
        self.with(1, &fields)
    }

    /// An `If` node.
    pub fn branch(self, condition: &str, [then, otherwise]: [Self; 2], output: &str) -> Self {
        let body =
            |name, graph: Self| field(5, [field(1, name), int(20, 5), field(6, graph.0)].concat());
        let (then, otherwise) = (body("then_branch", then), body("else_branch", otherwise));
        self.with(1, &[field(4, "If"), field(1, condition), field(2, output), then, otherwise])
    }

    /// The file of a model at opset 21.
    pub fn into_model(self) -> Vec<u8> {
        [int(1, 10), field(7, self.0), field(8, int(2, 21))].concat()
    }
}
