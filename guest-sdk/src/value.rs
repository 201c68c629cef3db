//! How values cross to and from the host.

use crate::host::{self, Fate};
use crate::id::Id;
use crate::{AnyHostTensor, AnyTensor, DType, Element, Error, HostTensor, Result, Tensor};

/// The methods of the public traits, which are no part of the API. Only this crate implements them.
pub(crate) mod sealed {
    use super::{Fate, Result};

    pub trait FromId: Sized {
        fn from_id(id: u64, fate: Fate) -> Result<Self>;
    }

    pub trait IntoId {
        fn into_id(self) -> u64;
    }

    pub trait LendId {
        /// Calls `borrower` with an id that is valid until it returns.
        fn lend_id(&self, borrower: &mut dyn FnMut(u64));
    }

    pub trait HasShape {
        fn host_shape(&self) -> Vec<u64>;
    }
}
use sealed::{FromId, HasShape, IntoId, LendId};

/// What a nested call's result can be taken as: [`Tensor`], [`AnyTensor`], [`HostTensor`],
/// [`AnyHostTensor`], `Vec<u8>` or `String`.
pub trait FromHost: FromId {}

/// What can be passed to a nested call: any tensor, a [`Pending`](crate::Pending) one, a
/// variable, `[u8]` or `str`. What is in the function's memory is copied each time.
pub trait Argument: LendId {}

/// A [`Tensor<T>`] or a [`HostTensor<T>`].
pub trait TensorOf<T>: Argument + HasShape {}

impl FromHost for AnyTensor {}
impl FromId for AnyTensor {
    fn from_id(id: u64, fate: Fate) -> Result<Self> {
        host::load(id, fate)
    }
}

impl<T: Element> FromHost for Tensor<T> {}
impl<T: Element> FromId for Tensor<T> {
    fn from_id(id: u64, fate: Fate) -> Result<Self> {
        host::load(id, fate)?.downcast()
    }
}

impl FromHost for AnyHostTensor {}
impl FromId for AnyHostTensor {
    fn from_id(id: u64, _: Fate) -> Result<Self> {
        Ok(Self::new(Id::new(id)))
    }
}

impl<T: Element> FromHost for HostTensor<T> {}
impl<T: Element> FromId for HostTensor<T> {
    fn from_id(id: u64, fate: Fate) -> Result<Self> {
        AnyHostTensor::from_id(id, fate)?.downcast()
    }
}

impl FromHost for Vec<u8> {}
impl FromId for Vec<u8> {
    fn from_id(id: u64, fate: Fate) -> Result<Self> {
        Tensor::from_id(id, fate).map(Tensor::into_vec)
    }
}

impl FromHost for String {}
impl FromId for String {
    fn from_id(id: u64, fate: Fate) -> Result<Self> {
        String::from_utf8(Vec::from_id(id, fate)?).map_err(Error::rejected)
    }
}

impl IntoId for AnyTensor {
    fn into_id(self) -> u64 {
        host::give(self)
    }
}

impl<T: Element> IntoId for Tensor<T> {
    fn into_id(self) -> u64 {
        host::give(self.into())
    }
}

impl IntoId for AnyHostTensor {
    fn into_id(self) -> u64 {
        self.id.into_raw()
    }
}

impl<T> IntoId for HostTensor<T> {
    fn into_id(self) -> u64 {
        self.any.into_id()
    }
}

impl IntoId for Vec<u8> {
    fn into_id(self) -> u64 {
        Tensor::from(self).into_id()
    }
}

impl IntoId for String {
    fn into_id(self) -> u64 {
        self.into_bytes().into_id()
    }
}

impl IntoId for &[u8] {
    fn into_id(self) -> u64 {
        host::copy(DType::U8, &[self.len()], self)
    }
}

impl IntoId for &str {
    fn into_id(self) -> u64 {
        self.as_bytes().into_id()
    }
}

impl IntoId for &AnyTensor {
    fn into_id(self) -> u64 {
        host::copy(self.dtype(), self.shape(), self.as_bytes())
    }
}

impl<T: Element> IntoId for &Tensor<T> {
    fn into_id(self) -> u64 {
        self.as_any().into_id()
    }
}

/// Implements [`Argument`] by an expression that gives an `Id`, owned or borrowed.
macro_rules! arguments {
    ($([$($generics:tt)*] $ty:ty: |$value:ident| $id:expr;)*) => {$(
        impl<$($generics)*> $crate::Argument for $ty {}
        impl<$($generics)*> $crate::value::sealed::LendId for $ty {
            fn lend_id(&self, borrower: &mut dyn FnMut(u64)) {
                let $value = self;
                borrower($id.get());
            }
        }
    )*};
}
pub(crate) use arguments;

arguments! {
    [] AnyTensor: |tensor| Id::new(tensor.into_id());
    [T: Element] Tensor<T>: |tensor| Id::new(tensor.into_id());
    [] AnyHostTensor: |tensor| tensor.id;
    [T] HostTensor<T>: |tensor| tensor.any.id;
    [] [u8]: |bytes| Id::new(bytes.into_id());
    [] Vec<u8>: |bytes| Id::new(bytes.as_slice().into_id());
    [] str: |text| Id::new(text.into_id());
    [] String: |text| Id::new(text.as_str().into_id());
}

impl<A: Argument + ?Sized> Argument for &A {}
impl<A: Argument + ?Sized> LendId for &A {
    fn lend_id(&self, borrower: &mut dyn FnMut(u64)) {
        A::lend_id(self, borrower);
    }
}

impl<T: Element> TensorOf<T> for Tensor<T> {}
impl<T: Element> HasShape for Tensor<T> {
    fn host_shape(&self) -> Vec<u64> {
        self.shape().iter().map(|&size| size as u64).collect()
    }
}

impl<T: Element> TensorOf<T> for HostTensor<T> {}
impl<T: Element> HasShape for HostTensor<T> {
    fn host_shape(&self) -> Vec<u64> {
        self.shape().to_vec()
    }
}
