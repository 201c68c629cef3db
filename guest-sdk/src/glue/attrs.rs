use super::about;
use crate::{Error, Result, fail, host, reject};

/// An attribute's value, or an item of its list.
pub trait Item: Sized {
    /// Reads one item from the front of a list's bytes, which the host has checked.
    fn take(bytes: &mut &[u8]) -> Result<Self>;

    /// Reads the bytes of an attribute that is no list.
    fn whole(mut bytes: &[u8]) -> Result<Self> {
        Self::take(&mut bytes)
    }
}

pub trait FromAttr: Sized {
    fn decode(bytes: &[u8]) -> Result<Self>;
}

impl<T: Item> FromAttr for T {
    fn decode(bytes: &[u8]) -> Result<Self> {
        T::whole(bytes)
    }
}

impl<T: Item> FromAttr for Vec<T> {
    fn decode(mut bytes: &[u8]) -> Result<Self> {
        std::iter::from_fn(|| (!bytes.is_empty()).then(|| T::take(&mut bytes))).collect()
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> [u8; N] {
    let (item, rest) = bytes.split_first_chunk().expect("the host sends whole items");
    *bytes = rest;
    *item
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Item for $ty {
            fn take(bytes: &mut &[u8]) -> Result<Self> {
                let int = i64::take(bytes)?;
                match int.try_into() {
                    Ok(int) => Ok(int),
                    Err(_) => reject!("{int} is not from {} to {}", Self::MIN, Self::MAX),
                }
            }
        }
    )*};
}

integers!(i8, i16, i32, isize, u8, u16, u32, u64, usize);

impl Item for i64 {
    fn take(bytes: &mut &[u8]) -> Result<Self> {
        Ok(i64::from_le_bytes(take(bytes)))
    }
}

impl Item for f64 {
    fn take(bytes: &mut &[u8]) -> Result<Self> {
        Ok(f64::from_le_bytes(take(bytes)))
    }
}

impl Item for f32 {
    fn take(bytes: &mut &[u8]) -> Result<Self> {
        f64::take(bytes).map(|float| float as f32)
    }
}

impl Item for bool {
    fn take(bytes: &mut &[u8]) -> Result<Self> {
        Ok(take(bytes) != [0])
    }
}

impl Item for String {
    fn take(bytes: &mut &[u8]) -> Result<Self> {
        let len = u32::from_le_bytes(take(bytes)) as usize;
        Self::whole(bytes.split_off(..len).expect("the host sends whole items"))
    }

    fn whole(bytes: &[u8]) -> Result<Self> {
        str::from_utf8(bytes).map(str::to_owned).map_err(Error::rejected)
    }
}

pub fn optional_attr<A: FromAttr>(index: usize, name: &str) -> Result<Option<A>> {
    let (mut inline, mut heap) = ([0; 64], Vec::new());
    let Some(len) = host::attr(index, &mut inline) else { return Ok(None) };
    if len > inline.len() {
        heap.resize(len, 0);
        host::attr(index, &mut heap);
    }
    A::decode(inline.get(..len).unwrap_or(&heap)).map(Some).map_err(|error| about(name, error))
}

pub fn attr<A: FromAttr>(index: usize, name: &str) -> Result<A> {
    match optional_attr(index, name)? {
        Some(value) => Ok(value),
        None => fail!("the host gave `{name}` no value"),
    }
}
