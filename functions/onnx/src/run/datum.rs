use tensorpen_guest::{Error, Result};
use tensorpen_kernels::Value;

/// What flows along a graph's edges. An optional value that has an element is that element.
pub enum Datum<'a> {
    Tensor(Value<'a>),
    Sequence(Vec<Value<'a>>),
    Absent,
}

impl<'a> From<Value<'a>> for Datum<'a> {
    fn from(value: Value<'a>) -> Self {
        Self::Tensor(value)
    }
}

impl<'a> Datum<'a> {
    pub fn copy(&self) -> Result<Datum<'static>> {
        let copy = |value: &Value<'_>| value.borrowed().into_owned();
        Ok(match self {
            Self::Tensor(value) => Datum::Tensor(copy(value)?),
            Self::Sequence(list) => {
                Datum::Sequence(list.iter().map(copy).collect::<Result<_, _>>()?)
            }
            Self::Absent => Datum::Absent,
        })
    }

    pub fn tensor(&self) -> Result<&Value<'a>> {
        match self {
            Self::Tensor(value) => Ok(value),
            other => Err(other.is_not("a tensor")),
        }
    }

    pub fn into_tensor(self) -> Result<Value<'a>> {
        match self {
            Self::Tensor(value) => Ok(value),
            other => Err(other.is_not("a tensor")),
        }
    }

    pub fn sequence(&self) -> Result<&[Value<'a>]> {
        match self {
            Self::Sequence(list) => Ok(list),
            other => Err(other.is_not("a sequence")),
        }
    }

    pub fn into_sequence(self) -> Result<Vec<Value<'a>>> {
        match self {
            Self::Sequence(list) => Ok(list),
            other => Err(other.is_not("a sequence")),
        }
    }

    #[cold]
    fn is_not(&self, wanted: &str) -> Error {
        let given = match self {
            Self::Tensor(_) => "a tensor",
            Self::Sequence(_) => "a sequence",
            Self::Absent => "an empty optional value",
        };
        Error::rejected(format_args!("expected {wanted}, but got {given}"))
    }
}
