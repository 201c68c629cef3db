use std::fmt;

macro_rules! attr_types {
    ($($variant:ident($value:ty) = $code:literal, $name:literal;)*) => {
        /// The type of an attribute.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum AttrType {
            $(#[doc = concat!("`", $name, "`")] $variant = $code,)*
        }

        /// The value of an attribute: a setting that goes with a call and is not a tensor.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum AttrValue {
            $(#[doc = concat!("`", $name, "`")] $variant($value),)*
        }

        impl AttrType {
            /// The name used in signatures and messages, such as `ints`.
            pub const fn name(self) -> &'static str {
                match self { $(AttrType::$variant => $name,)* }
            }

            /// The type that has this name.
            pub fn from_name(name: &str) -> Option<AttrType> {
                match name { $($name => Some(AttrType::$variant),)* _ => None }
            }

            /// The type that has this code.
            #[doc(hidden)]
            pub const fn from_code(code: u32) -> Option<AttrType> {
                match code { $($code => Some(AttrType::$variant),)* _ => None }
            }
        }

        impl AttrValue {
            /// The type of this value.
            pub const fn ty(&self) -> AttrType {
                match self { $(AttrValue::$variant(_) => AttrType::$variant,)* }
            }
        }

        $(impl From<$value> for AttrValue {
            fn from(value: $value) -> Self {
                AttrValue::$variant(value)
            }
        })*
    };
}

attr_types! {
    Int(i64) = 1, "int";
    Float(f64) = 2, "float";
    Bool(bool) = 3, "bool";
    String(String) = 4, "string";
    Ints(Vec<i64>) = 5, "ints";
    Floats(Vec<f64>) = 6, "floats";
    Bools(Vec<bool>) = 7, "bools";
    Strings(Vec<String>) = 8, "strings";
}

impl AttrType {
    /// The number that stands for this type in host calls.
    #[doc(hidden)]
    pub const fn code(self) -> u32 {
        self as u32
    }
}

impl AttrValue {
    /// This value as a `ty`, if nothing is lost: integers serve as floats, and an empty list as
    /// any list. Otherwise the value comes back as the error.
    #[doc(hidden)]
    pub fn coerce(self, ty: AttrType) -> Result<AttrValue, AttrValue> {
        let exact = |int: i64| int as f64 as i128 == i128::from(int);
        match (self, ty) {
            (value, ty) if value.ty() == ty => Ok(value),
            (Self::Int(int), AttrType::Float) if exact(int) => Ok(Self::Float(int as f64)),
            (Self::Ints(ints), AttrType::Floats) if ints.iter().copied().all(exact) => {
                Ok(Self::Floats(ints.iter().map(|&int| int as f64).collect()))
            }
            (value, AttrType::Ints | AttrType::Floats | AttrType::Bools | AttrType::Strings)
                if value.is_empty_list() =>
            {
                Self::decode(ty, &[]).ok_or(value)
            }
            (value, _) => Err(value),
        }
    }

    fn is_empty_list(&self) -> bool {
        match self {
            Self::Ints(list) => list.is_empty(),
            Self::Floats(list) => list.is_empty(),
            Self::Bools(list) => list.is_empty(),
            Self::Strings(list) => list.is_empty(),
            _ => false,
        }
    }

    /// Appends the bytes in which this value crosses the sandbox's boundary.
    #[doc(hidden)]
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Int(int) => out.extend(int.to_le_bytes()),
            Self::Float(float) => out.extend(float.to_le_bytes()),
            Self::Bool(flag) => out.push(u8::from(*flag)),
            Self::String(text) => out.extend(text.as_bytes()),
            Self::Ints(list) => out.extend(list.iter().flat_map(|int| int.to_le_bytes())),
            Self::Floats(list) => out.extend(list.iter().flat_map(|float| float.to_le_bytes())),
            Self::Bools(list) => out.extend(list.iter().map(|&flag| u8::from(flag))),
            Self::Strings(list) => {
                for text in list {
                    out.extend((text.len() as u32).to_le_bytes());
                    out.extend(text.as_bytes());
                }
            }
        }
    }

    /// The inverse of [`encode`](Self::encode); `None` if the bytes are no `ty`.
    #[doc(hidden)]
    pub fn decode(ty: AttrType, mut bytes: &[u8]) -> Option<AttrValue> {
        let words = || match bytes.as_chunks::<8>() {
            (words, []) => Some(words.iter().copied()),
            _ => None,
        };
        let text = |bytes: &[u8]| str::from_utf8(bytes).ok().map(str::to_owned);
        Some(match ty {
            AttrType::Int => Self::Int(i64::from_le_bytes(bytes.try_into().ok()?)),
            AttrType::Float => Self::Float(f64::from_le_bytes(bytes.try_into().ok()?)),
            AttrType::Bool => Self::Bool(u8::from_le_bytes(bytes.try_into().ok()?) != 0),
            AttrType::String => Self::String(text(bytes)?),
            AttrType::Ints => Self::Ints(words()?.map(i64::from_le_bytes).collect()),
            AttrType::Floats => Self::Floats(words()?.map(f64::from_le_bytes).collect()),
            AttrType::Bools => Self::Bools(bytes.iter().map(|&byte| byte != 0).collect()),
            AttrType::Strings => {
                let mut list = Vec::new();
                while !bytes.is_empty() {
                    let (len, rest) = bytes.split_first_chunk()?;
                    let (item, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
                    list.push(text(item)?);
                    bytes = rest;
                }
                Self::Strings(list)
            }
        })
    }
}

impl From<i32> for AttrValue {
    fn from(value: i32) -> Self {
        Self::Int(value.into())
    }
}

impl From<f32> for AttrValue {
    fn from(value: f32) -> Self {
        Self::Float(value.into())
    }
}

impl From<&str> for AttrValue {
    fn from(value: &str) -> Self {
        Self::String(value.to_owned())
    }
}

impl fmt::Display for AttrType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Display for AttrValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value: &dyn fmt::Debug = match self {
            Self::Int(value) => value,
            Self::Float(value) => value,
            Self::Bool(value) => value,
            Self::String(value) => value,
            Self::Ints(value) => value,
            Self::Floats(value) => value,
            Self::Bools(value) => value,
            Self::Strings(value) => value,
        };
        write!(f, "{value:?}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_have_the_documented_bytes() {
        let cases: [(AttrValue, &[u8]); 5] = [
            ((-2).into(), &[0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff]),
            (1.0.into(), &[0, 0, 0, 0, 0, 0, 0xf0, 0x3f]),
            (vec![true, false].into(), &[1, 0]),
            ("é".into(), &[0xc3, 0xa9]),
            (vec!["a".to_owned(), String::new()].into(), &[1, 0, 0, 0, b'a', 0, 0, 0, 0]),
        ];
        for (value, bytes) in cases {
            let mut encoded = Vec::new();
            value.encode(&mut encoded);
            assert_eq!(encoded, bytes);
            assert_eq!(AttrValue::decode(value.ty(), bytes), Some(value));
        }
    }

    #[test]
    fn malformed_bytes_are_refused() {
        assert_eq!(AttrValue::decode(AttrType::Ints, &[0; 9]), None);
        assert_eq!(AttrValue::decode(AttrType::String, &[0xff]), None);
        assert_eq!(AttrValue::decode(AttrType::Strings, &[0xff; 5]), None);
    }

    #[test]
    fn coercion_loses_nothing() {
        assert_eq!(AttrValue::Int(3).coerce(AttrType::Float), Ok(3.0.into()));
        assert!(AttrValue::Int(i64::MAX).coerce(AttrType::Float).is_err());
        assert!(AttrValue::Float(1.0).coerce(AttrType::Int).is_err());
        let empty = AttrValue::Ints(vec![]).coerce(AttrType::Strings);
        assert_eq!(empty, Ok(AttrValue::Strings(vec![])));
    }
}
