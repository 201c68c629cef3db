use std::fmt;

macro_rules! dtypes {
    ($($variant:ident = $code:literal, $name:literal, $size:literal;)*) => {
        /// The type of a tensor's elements. The codes are those of ONNX's `TensorProto.DataType`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`")] $variant = $code,)*
        }

        impl DType {
            /// Every dtype.
            pub const ALL: &[DType] = &[$(DType::$variant),*];

            /// The name used in signatures and messages, such as `f32`.
            pub const fn name(self) -> &'static str {
                match self { $(DType::$variant => $name,)* }
            }

            /// The bytes in one element.
            pub const fn size(self) -> usize {
                match self { $(DType::$variant => $size,)* }
            }

            /// The dtype that has this code.
            pub const fn from_code(code: u32) -> Option<DType> {
                match code { $($code => Some(DType::$variant),)* _ => None }
            }
        }
    };
}

dtypes! {
    Bool = 9, "bool", 1;
    I8 = 3, "i8", 1;
    I16 = 5, "i16", 2;
    I32 = 6, "i32", 4;
    I64 = 7, "i64", 8;
    U8 = 2, "u8", 1;
    U16 = 4, "u16", 2;
    U32 = 12, "u32", 4;
    U64 = 13, "u64", 8;
    F16 = 10, "f16", 2;
    BF16 = 16, "bf16", 2;
    F32 = 1, "f32", 4;
    F64 = 11, "f64", 8;
}

impl DType {
    /// The number that stands for this dtype in host calls and on the wire.
    pub const fn code(self) -> u32 {
        self as u32
    }

    /// The dtype that has this name.
    pub fn from_name(name: &str) -> Option<DType> {
        Self::ALL.iter().copied().find(|dtype| dtype.name() == name)
    }

    /// Whether the elements are floating-point numbers.
    pub const fn is_float(self) -> bool {
        matches!(self, DType::F16 | DType::BF16 | DType::F32 | DType::F64)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
