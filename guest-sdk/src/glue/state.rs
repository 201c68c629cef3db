//! Keeps what an `#[init]` function made.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::thread::LocalKey;

use crate::{Result, fail};

pub type Slot<S> = Cell<Option<Box<S>>>;

#[diagnostic::on_unimplemented(message = "`{Self}` is not an `#[init]` function")]
pub trait Init {
    type State: 'static;
    const NAME: &str;

    fn slot() -> &'static LocalKey<Slot<Self::State>>;
}

/// The state, on loan to one call.
pub struct Loan<I: Init>(Option<Box<I::State>>);

pub fn set_state<I: Init>(state: I::State) {
    I::slot().set(Some(Box::new(state)));
}

pub fn state<I: Init>() -> Result<Loan<I>> {
    match I::slot().take() {
        None => fail!("the init `{}` has not run in this instance", I::NAME),
        state => Ok(Loan(state)),
    }
}

/// The signature names the init as it was written, which must be the name that it exports.
pub const fn check_init_name<I: Init>(written: &str) {
    let (written, name) = (written.as_bytes(), I::NAME.as_bytes());
    let mut same = 0;
    while same < written.len() && same < name.len() && written[same] == name[same] {
        same += 1;
    }
    assert!(same == written.len() && same == name.len(), "`init` cannot name a renamed import");
}

impl<I: Init> Deref for Loan<I> {
    type Target = I::State;

    fn deref(&self) -> &I::State {
        self.0.as_ref().expect("a loan holds the state")
    }
}

impl<I: Init> DerefMut for Loan<I> {
    fn deref_mut(&mut self) -> &mut I::State {
        self.0.as_mut().expect("a loan holds the state")
    }
}

impl<I: Init> Drop for Loan<I> {
    fn drop(&mut self) {
        I::slot().set(self.0.take());
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __state {
    ($init:ident, $name:literal, $state:ty) => {
        impl $crate::__private::Init for $init {
            type State = $state;
            const NAME: &str = $name;

            fn slot() -> &'static ::std::thread::LocalKey<$crate::__private::Slot<$state>> {
                ::std::thread_local! {
                    static SLOT: $crate::__private::Slot<$state> =
                        const { ::std::cell::Cell::new(::std::option::Option::None) };
                }
                &SLOT
            }
        }
    };
}
