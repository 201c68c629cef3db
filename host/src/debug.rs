//! `Debug` for the public types that show only their names, since they hold secrets or closures.

use std::fmt;

use crate::{
    Arg, Bound, Call, ContextBuilder, FallbackCall, TenantConfig, Worker, WorkerConfig,
    internal::{CancelOnDrop, CompileCache},
};

macro_rules! opaque {
    ($($name:ident $(<$lifetime:lifetime>)?),*) => {$(
        impl fmt::Debug for $name $(<$lifetime>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque!(Arg, Bound, Call, ContextBuilder, FallbackCall, TenantConfig, Worker, WorkerConfig);
opaque!(CancelOnDrop<'_>, CompileCache);
