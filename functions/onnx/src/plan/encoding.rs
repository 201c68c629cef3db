//! A plan as bytes: the fields in order, with numbers as protobuf writes them.

use tensorpen_abi::AttrType;
use tensorpen_guest::DType;
use tensorpen_kernels::{AttrValue, Operator};

use super::{Plan, Stored};
use crate::file::wire::Fields;
use crate::graph::{Graph, Node, Op, Own};
use crate::{Custom, Dim, Port};

pub trait Encode: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(bytes: &mut Fields<'_>) -> Option<Self>;
}

/// A field after a semicolon is worked out after decoding.
macro_rules! structs {
    ($($name:ident { $($field:ident),* $(; $derived:ident)? })*) => {$(
        impl Encode for $name {
            fn write(&self, out: &mut Vec<u8>) {
                $(self.$field.write(out);)*
            }

            fn read(bytes: &mut Fields<'_>) -> Option<Self> {
                Some(Self { $($field: Encode::read(bytes)?,)* $($derived: Default::default())? })
            }
        }
    )*};
}

structs! {
    Plan { inputs, custom, values, constants, graph }
    Port { name, dtype, shape }
    Custom { domain, name }
    Stored { id, dtype, shape, offset }
    Graph { inputs, nodes, outputs; moves }
    Node { label, op, inputs, outputs, attributes, bodies; release }
}

impl Encode for u64 {
    fn write(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn read(bytes: &mut Fields<'_>) -> Option<Self> {
        bytes.varint().ok()
    }
}

impl Encode for usize {
    fn write(&self, out: &mut Vec<u8>) {
        (*self as u64).write(out);
    }

    fn read(bytes: &mut Fields<'_>) -> Option<Self> {
        u64::read(bytes)?.try_into().ok()
    }
}

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.len().write(out);
    out.extend(bytes);
}

fn read_bytes<'b>(bytes: &mut Fields<'b>) -> Option<&'b [u8]> {
    let len = u64::read(bytes)?;
    bytes.take(len).ok()
}

impl Encode for String {
    fn write(&self, out: &mut Vec<u8>) {
        write_bytes(self.as_bytes(), out);
    }

    fn read(bytes: &mut Fields<'_>) -> Option<Self> {
        str::from_utf8(read_bytes(bytes)?).ok().map(str::to_owned)
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.len().write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(bytes: &mut Fields<'_>) -> Option<Self> {
        let mut items = Vec::new();
        for _ in 0..u64::read(bytes)? {
            items.push(T::read(bytes)?);
        }
        Some(items)
    }
}

impl<T: Encode> Encode for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(self.is_some().into());
        self.iter().for_each(|item| item.write(out));
    }

    fn read(bytes: &mut Fields<'_>) -> Option<Self> {
        if u64::read(bytes)? == 0 { Some(None) } else { T::read(bytes).map(Some) }
    }
}

impl<A: Encode, B: Encode> Encode for (A, B) {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(bytes: &mut Fields<'_>) -> Option<Self> {
        Some((A::read(bytes)?, B::read(bytes)?))
    }
}

impl Encode for DType {
    fn write(&self, out: &mut Vec<u8>) {
        u64::from(self.code()).write(out);
    }

    fn read(bytes: &mut Fields<'_>) -> Option<Self> {
        Self::from_code(u64::read(bytes)?.try_into().ok()?)
    }
}

impl Encode for AttrValue {
    fn write(&self, out: &mut Vec<u8>) {
        let mut bytes = Vec::new();
        self.encode(&mut bytes);
        u64::from(self.ty().code()).write(out);
        write_bytes(&bytes, out);
    }

    fn read(bytes: &mut Fields<'_>) -> Option<Self> {
        let ty = AttrType::from_code(u64::read(bytes)?.try_into().ok()?)?;
        Self::decode(ty, read_bytes(bytes)?)
    }
}

impl Encode for Dim {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Unknown => out.push(0),
            Self::Size(size) => (1u64, *size).write(out),
            Self::Symbol(name) => (2u64, name.clone()).write(out),
        }
    }

    fn read(bytes: &mut Fields<'_>) -> Option<Self> {
        match u64::read(bytes)? {
            0 => Some(Self::Unknown),
            1 => u64::read(bytes).map(Self::Size),
            _ => String::read(bytes).map(Self::Symbol),
        }
    }
}

impl Encode for Op {
    fn write(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Kernel(operator) => (0u64, operator.name().to_owned()).write(out),
            Self::Own(own) => (1u64, own as u64).write(out),
            Self::Custom(index) => (2u64, index as u64).write(out),
        }
    }

    fn read(bytes: &mut Fields<'_>) -> Option<Self> {
        match u64::read(bytes)? {
            0 => Operator::find(&String::read(bytes)?).map(Self::Kernel),
            1 => Own::ALL.get(usize::read(bytes)?).copied().map(Self::Own),
            _ => usize::read(bytes).map(Self::Custom),
        }
    }
}
