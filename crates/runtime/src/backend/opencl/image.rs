//! Images and samplers that give the same values as CUDA's textures.

use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::memory::{self as cl, Buffer, Image, Sampler};
use opencl3::types::{cl_channel_type, cl_image_desc, cl_image_format};

use super::During;
use crate::backend::workspace::extent;
use crate::stop::Attempt;
use kparity_core::data::Scalar;
use kparity_core::error::Error;
use kparity_model::pair::{Address, Api, Sampling, View};

pub(super) struct OpenClImage {
    texels: Arc<Mutex<Image>>,
    pub sampler: Sampler,
    pub is_writable: bool,
    region: [usize; 3],
}

impl OpenClImage {
    /// Without `texels`, it is an image that kernels can write.
    pub fn new(
        context: &Context,
        view: &View,
        sampling: Sampling,
        texels: Option<&[u8]>,
    ) -> Attempt<Self> {
        Ok(Self {
            is_writable: texels.is_none(),
            texels: Arc::new(Mutex::new(image(context, view, sampling, texels)?)),
            sampler: sampler(context, sampling)?,
            region: extent(&view.shape).map(|size| size.max(1)),
        })
    }

    /// The same texels, with a sampler of their own.
    pub fn sampled(&self, context: &Context, sampling: Sampling) -> Attempt<Self> {
        let (texels, sampler) = (self.texels.clone(), sampler(context, sampling)?);
        Ok(Self { texels, sampler, is_writable: false, region: self.region })
    }

    pub fn texels(&self) -> MutexGuard<'_, Image> {
        self.texels.lock().expect("a panic ends the worker")
    }

    pub fn enqueue_copy_from(&self, queue: &CommandQueue, from: &Buffer<u8>) -> Attempt<()> {
        let (origin, region) = ([0; 3], self.region.as_ptr());
        // SAFETY: the origin and the region have three entries, and the driver checks both ranges.
        unsafe {
            queue.enqueue_copy_buffer_to_image(
                from,
                &mut self.texels(),
                0,
                origin.as_ptr(),
                region,
                &[],
            )
        }
        .map(drop)
        .during("clEnqueueCopyBufferToImage")
    }

    pub fn enqueue_copy_to(&self, queue: &CommandQueue, to: &mut Buffer<u8>) -> Attempt<()> {
        let (origin, region) = ([0; 3], self.region.as_ptr());
        // SAFETY: as in `enqueue_copy_from`.
        unsafe {
            queue.enqueue_copy_image_to_buffer(&self.texels(), to, origin.as_ptr(), region, 0, &[])
        }
        .map(drop)
        .during("clEnqueueCopyImageToBuffer")
    }
}

fn image(
    context: &Context,
    view: &View,
    sampling: Sampling,
    texels: Option<&[u8]>,
) -> Attempt<Image> {
    assert!(texels.is_none_or(|texels| texels.len() == view.size(Api::OpenCl)));
    let lanes = view.layout(Api::OpenCl).lanes;
    let format = cl_image_format {
        image_channel_order: match lanes.len() {
            1 => cl::CL_R,
            2 => cl::CL_RG,
            _ => cl::CL_RGBA,
        },
        image_channel_data_type: channel_type(lanes[0].scalar, sampling.as_floats)?,
    };
    let [image_width, image_height, image_depth] = extent(&view.shape);
    let shape = cl_image_desc {
        image_type: match view.shape.len() {
            1 => cl::CL_MEM_OBJECT_IMAGE1D,
            2 => cl::CL_MEM_OBJECT_IMAGE2D,
            _ => cl::CL_MEM_OBJECT_IMAGE3D,
        },
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    };
    let (flags, host) = match texels {
        Some(texels) => {
            (cl::CL_MEM_READ_ONLY | cl::CL_MEM_COPY_HOST_PTR, texels.as_ptr().cast_mut())
        }
        None => (cl::CL_MEM_READ_WRITE, null_mut()),
    };
    // SAFETY: `texels` holds the whole image, and the driver only copies from it.
    unsafe { Image::create(context, flags, &format, &shape, host.cast()) }.during("clCreateImage")
}

fn sampler(context: &Context, sampling: Sampling) -> Attempt<Sampler> {
    let address = match sampling.address {
        Address::Clamp => cl::CL_ADDRESS_CLAMP_TO_EDGE,
        Address::Border => cl::CL_ADDRESS_CLAMP,
        Address::Wrap => cl::CL_ADDRESS_REPEAT,
        Address::Mirror => cl::CL_ADDRESS_MIRRORED_REPEAT,
    };
    let filter = if sampling.linear { cl::CL_FILTER_LINEAR } else { cl::CL_FILTER_NEAREST };
    Sampler::create(context, sampling.normalized.into(), address, filter).during("clCreateSampler")
}

fn channel_type(scalar: Scalar, as_floats: bool) -> Attempt<cl_channel_type> {
    Ok(match (scalar, as_floats) {
        (Scalar::F32, _) => cl::CL_FLOAT,
        (Scalar::F16, _) => cl::CL_HALF_FLOAT,
        (Scalar::U8, true) => cl::CL_UNORM_INT8,
        (Scalar::U16, true) => cl::CL_UNORM_INT16,
        (Scalar::I8, true) => cl::CL_SNORM_INT8,
        (Scalar::I16, true) => cl::CL_SNORM_INT16,
        (Scalar::U8, false) => cl::CL_UNSIGNED_INT8,
        (Scalar::U16, false) => cl::CL_UNSIGNED_INT16,
        (Scalar::U32, false) => cl::CL_UNSIGNED_INT32,
        (Scalar::I8, false) => cl::CL_SIGNED_INT8,
        (Scalar::I16, false) => cl::CL_SIGNED_INT16,
        (Scalar::I32, false) => cl::CL_SIGNED_INT32,
        _ => {
            return Err(
                Error::input(format!("an image of {scalar} cannot be read in this way")).into()
            );
        }
    })
}
