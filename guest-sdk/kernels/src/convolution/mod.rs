//! Convolutions of any rank. Filters are used as ONNX stores them, so they take no more memory.
#![allow(unsafe_code)]

mod depthwise;
mod double;
mod geometry;
mod patches;
#[cfg(test)]
mod tests;
mod winograd;

pub(crate) use double::convolve_doubles;
pub(crate) use geometry::Geometry;

use crate::fused::Epilogue;
use crate::parallel::Shared;
use crate::window::Window;
use crate::{Array, Executor, Result, View, memory, shape};

/// ONNX's Conv, but for its inputs. An empty list or text stands for the default.
#[derive(Clone, Copy, Debug)]
pub struct Convolution<'a> {
    pub filter_shape: &'a [usize],
    pub auto_pad: &'a str,
    pub dilations: &'a [i64],
    pub group: i64,
    pub pads: &'a [i64],
    pub strides: &'a [i64],
}

impl Convolution<'_> {
    fn geometry(&self, x_shape: &[usize]) -> Result<Geometry> {
        let window = Window {
            auto_pad: self.auto_pad,
            dilations: Some(self.dilations.to_vec()),
            pads: Some(self.pads.to_vec()),
            strides: Some(self.strides.to_vec()),
            ..Window::default()
        };
        Geometry::new(x_shape, self.filter_shape, &window, self.group)
    }

    pub fn output_shape(&self, x_shape: &[usize]) -> Result<Vec<usize>> {
        Ok(self.geometry(x_shape)?.output_shape())
    }

    pub fn run(
        &self,
        executor: &dyn Executor,
        x: View<'_, f32>,
        filter: &[f32],
        epilogue: Epilogue<'_>,
    ) -> Result<Array<f32>> {
        shape::check_len(self.filter_shape, filter.len())?;
        convolve(executor, &self.geometry(x.shape())?, x.data(), filter, epilogue)
    }
}

/// What each method is given. Neither the result nor the filter is empty.
struct Job<'a> {
    executor: &'a dyn Executor,
    geometry: &'a Geometry,
    x: &'a [f32],
    filter: &'a [f32],
    epilogue: Epilogue<'a>,
    /// Has room for the result, which the method writes whole.
    out: Shared<f32>,
}

/// `x` and `filter` have the shapes from which the geometry was made.
pub(crate) fn convolve(
    executor: &dyn Executor,
    geometry: &Geometry,
    x: &[f32],
    filter: &[f32],
    epilogue: Epilogue<'_>,
) -> Result<Array<f32>> {
    // The methods read both through pointers, by the geometry's sizes.
    let Geometry { batch, channels, filters, groups, .. } = *geometry;
    assert!(x.len() == shape::product(&[batch, channels, geometry.input_plane()]));
    assert!(filter.len() == shape::product(&[filters, channels / groups, geometry.taps()]));
    let shape = geometry.output_shape();
    let len = shape::count(&shape)?;
    epilogue.check(filters, len)?;
    let mut result = memory::reserve(len)?;
    let out = Shared::new(result.as_mut_ptr());
    let job = Job { executor, geometry, x, filter, epilogue, out };
    // SAFETY: there is room for the result, and each way writes all of it.
    unsafe {
        if len == 0 || filter.is_empty() {
            out.at(0).write_bytes(0, len);
            let plane = geometry.output_plane();
            for index in 0..len / plane.max(1) {
                let span = index * plane..(index + 1) * plane;
                epilogue.apply(out.at(0), span, index % filters, false);
            }
        } else if depthwise::suits(geometry) {
            depthwise::convolve(&job)?;
        } else if winograd::suits(geometry) {
            winograd::convolve(&job)?;
        } else {
            patches::convolve(&job)?;
        }
        result.set_len(len);
    }
    Array::new(shape, result)
}
