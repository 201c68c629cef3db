//! Resampling, detection and spectra: the operators on images and sound.

#[doc(hidden)]
#[macro_export]
macro_rules! signal_operators {
    ($($earlier:tt)*) => {
        $crate::for_each_operator! {
            $($earlier)*

            /// Resamples to other sizes, by `nearest`, `linear` or `cubic` interpolation.
            Resize resize<T1: Element, T2: Float>
                (X: tensor T1, roi: optional T2, scales: optional f32, sizes: optional_ints i64)
                [antialias: flag = 0, axes: optional_ints,
                    coordinate_transformation_mode: string = "half_pixel",
                    cubic_coeff_a: float = -0.75, exclude_outside: flag = 0,
                    extrapolation_value: float = 0.0, keep_aspect_ratio_policy: string = "stretch",
                    mode: string = "nearest", nearest_mode: string = "round_prefer_floor"]
                -> (Y: tensor T1) as by_name;
            /// Samples at the places of a grid, whose coordinates run from -1 to 1.
            GridSample grid_sample<T1: Element, T2: Float>(X: tensor T1, grid: tensor T2)
                [align_corners: flag = 0, mode: string = "linear", padding_mode: string = "zeros"]
                -> (Y: tensor T1) as by_name;
            /// The grid that affine maps make of a regular one.
            AffineGrid affine_grid<T1: Float>(theta: tensor T1, size: ints i64)
                [align_corners: flag = 0] -> (grid: tensor T1) as by_name;
            /// Adds blocks, which are given as columns, into an image.
            Col2Im col2im<T: Element>(input: tensor T, image_shape: ints i64, block_shape: ints i64)
                [dilations: optional_ints, pads: optional_ints, strides: optional_ints]
                -> (output: tensor T) as by_name;
            /// A convolution whose taps are moved by offsets.
            DeformConv deform_conv<T: Float>
                (X: tensor T, W: tensor T, offset: tensor T, B: optional T, mask: optional T)
                [dilations: optional_ints, group: int = 1, kernel_shape: optional_ints,
                    offset_group: int = 1, pads: optional_ints, strides: optional_ints]
                -> (Y: tensor T) as by_name;
            /// Pools interpolated samples in the bins of each region.
            RoiAlign roi_align<T1: Float>(X: tensor T1, rois: tensor T1, batch_indices: tensor i64)
                [coordinate_transformation_mode: string = "half_pixel", mode: string = "avg",
                    output_height: int = 1, output_width: int = 1, sampling_ratio: int = 0,
                    spatial_scale: float = 1.0]
                -> (Y: tensor T1) as by_name;
            /// The greatest element in the bins of each region.
            MaxRoiPool max_roi_pool<T: Float>(X: tensor T, rois: tensor T)
                [pooled_shape: ints, spatial_scale: float = 1.0] -> (Y: tensor T) as by_name;
            /// Chooses the boxes with the best scores, without those that overlap a better one.
            NonMaxSuppression non_max_suppression
                (boxes: tensor f32, scores: tensor f32, max_output_boxes_per_class: optional i64,
                    iou_threshold: optional f32, score_threshold: optional f32)
                [center_point_box: flag = 0] -> (selected_indices: tensor i64) as by_name;

            /// The discrete Fourier transform, or its inverse.
            DFT dft<T1: Float>(input: tensor T1, dft_length: optional_int T2, axis: optional_int i64)
                [inverse: flag = 0, onesided: flag = 0]
                -> (output: tensor T1) where T2: Index as by_name;
            /// The Fourier transform of each frame of a signal.
            STFT stft<T1: Float>
                (signal: tensor T1, frame_step: int T2, window: optional T1,
                    frame_length: optional_int T2)
                [onesided: flag = 1] -> (output: tensor T1) where T2: Index as by_name;
            /// Hann's window.
            HannWindow hann_window<T2: Number>(size: int T1)
                [output_datatype: int = 1, periodic: flag = 1]
                -> (output: tensor T2) where T1: Index as by_name;
            /// Hamming's window.
            HammingWindow hamming_window<T2: Number>(size: int T1)
                [alpha: float = 0.54, beta: float = 0.46, output_datatype: int = 1,
                    periodic: flag = 1]
                -> (output: tensor T2) where T1: Index as by_name;
            /// Blackman's window.
            BlackmanWindow blackman_window<T2: Number>(size: int T1)
                [output_datatype: int = 1, periodic: flag = 1]
                -> (output: tensor T2) where T1: Index as by_name;
            /// The matrix that turns a spectrum into mel bands.
            MelWeightMatrix mel_weight_matrix<T2: Float, T3: Number>
                (num_mel_bins: int T1, dft_length: int T1, sample_rate: int T1,
                    lower_edge_hertz: tensor T2, upper_edge_hertz: tensor T2)
                [output_datatype: int = 1] -> (output: tensor T3) where T1: Index as by_name;
        }
    };
}
