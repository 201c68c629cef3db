//! The other layers of neural networks.

#[doc(hidden)]
#[macro_export]
macro_rules! layer_operators {
    ($($earlier:tt)*) => {
        $crate::for_each_operator! {
            $($earlier)*


        }
    };
}
