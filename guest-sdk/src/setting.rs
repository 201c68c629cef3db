//! The Rust types that stand for an attribute's value.

use tensorpen_abi::AttrValue;

/// What can be passed as an attribute: an integer, a float, a `bool`, a string, or a slice, array
/// or `Vec` of those.
pub trait Setting: sealed::ToAttr {}

impl<T: sealed::ToAttr + ?Sized> Setting for T {}

mod sealed {
    pub trait ToAttr {
        fn to_attr(&self) -> super::AttrValue;
    }
}
use sealed::ToAttr;

macro_rules! settings {
    ($($($ty:ty),+: |$value:ident| $convert:expr;)*) => {$($(
        impl ToAttr for $ty {
            fn to_attr(&self) -> AttrValue {
                let $value = self;
                $convert.into()
            }
        }

        impl ToAttr for [$ty] {
            fn to_attr(&self) -> AttrValue {
                self.iter().map(|$value| $convert).collect::<Vec<_>>().into()
            }
        }

        impl ToAttr for Vec<$ty> {
            fn to_attr(&self) -> AttrValue {
                self.as_slice().to_attr()
            }
        }

        impl<const N: usize> ToAttr for [$ty; N] {
            fn to_attr(&self) -> AttrValue {
                self.as_slice().to_attr()
            }
        }
    )+)*};
}

settings! {
    i64, f64, bool: |value| *value;
    i8, i16, i32, u8, u16, u32: |int| i64::from(*int);
    isize, usize, u64: |int| i64::try_from(*int).expect("an integer attribute fits an i64");
    f32: |float| f64::from(*float);
    String: |text| text.clone();
}

impl ToAttr for str {
    fn to_attr(&self) -> AttrValue {
        self.into()
    }
}

impl ToAttr for [&str] {
    fn to_attr(&self) -> AttrValue {
        self.iter().map(|&text| text.to_owned()).collect::<Vec<_>>().into()
    }
}

impl<const N: usize> ToAttr for [&str; N] {
    fn to_attr(&self) -> AttrValue {
        self.as_slice().to_attr()
    }
}

impl ToAttr for Vec<&str> {
    fn to_attr(&self) -> AttrValue {
        self.as_slice().to_attr()
    }
}

impl<T: ToAttr + ?Sized> ToAttr for &T {
    fn to_attr(&self) -> AttrValue {
        T::to_attr(self)
    }
}

/// For the built-in modules, which hold attributes in this form.
impl ToAttr for AttrValue {
    fn to_attr(&self) -> AttrValue {
        self.clone()
    }
}
