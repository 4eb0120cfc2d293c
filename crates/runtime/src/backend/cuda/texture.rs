//! Texture and surface objects that give the same values as OpenCL's images.

use std::ffi::c_uint;
use std::ptr;
use std::rc::Rc;

use super::launch::DEFAULT_STREAM;
use crate::backend::workspace::extent;
use crate::cuda_driver::raw::{self, ArrayResource, ArrayShape, Copy3D, CopyEnd, TextureReading};
use crate::stop::Attempt;
use kparity_core::data::Scalar;
use kparity_core::error::Error;
use kparity_model::pair::{Address, Api, Sampling, View};

pub(super) struct CudaImage {
    array: Rc<Texels>,
    pub object: u64,
    is_surface: bool,
}

/// A CUDA array.
struct Texels {
    handle: raw::Handle,
    /// The bytes in a row, the height and the depth.
    extent: [usize; 3],
}

impl Texels {
    fn new(view: &View, flags: c_uint) -> Attempt<Rc<Self>> {
        let layout = view.layout(Api::Cuda);
        let [width, height, depth] = extent(&view.shape);
        let (format, channels) = (format(layout.lanes[0].scalar)?, layout.lanes.len() as u32);
        let shape = ArrayShape { width, height, depth, format, channels, flags };
        let mut handle = ptr::null_mut();
        // SAFETY: the driver reads `shape` and writes one handle.
        unsafe { raw::cuArray3DCreate_v2(&mut handle, &shape) }?;
        Ok(Rc::new(Self { handle, extent: [width * layout.stride, height.max(1), depth.max(1)] }))
    }

    /// A copy of the whole array from `rows`, which have no padding.
    fn copy_from(&self, rows: CopyEnd) -> Copy3D {
        let [width_bytes, height, depth] = self.extent;
        let from = CopyEnd { pitch: width_bytes, height, ..rows };
        let to = CopyEnd {
            memory_type: raw::MEMORY_TYPE_ARRAY,
            array: self.handle,
            ..CopyEnd::default()
        };
        Copy3D { from, to, width_bytes, height, depth }
    }

    fn resource(&self) -> ArrayResource {
        ArrayResource {
            resource_type: raw::RESOURCE_TYPE_ARRAY,
            array: self.handle,
            ..ArrayResource::default()
        }
    }
}

fn on_device(device: raw::DevicePointer) -> CopyEnd {
    CopyEnd { memory_type: raw::MEMORY_TYPE_DEVICE, device, ..CopyEnd::default() }
}

impl CudaImage {
    pub fn texture(view: &View, sampling: Sampling, texels: &[u8]) -> Attempt<Self> {
        let array = Texels::new(view, 0)?;
        assert_eq!(texels.len(), array.extent.iter().product::<usize>());
        let host = texels.as_ptr().cast();
        let rows = CopyEnd { memory_type: raw::MEMORY_TYPE_HOST, host, ..CopyEnd::default() };
        // SAFETY: the array is live, and the assertion shows that `texels` holds all that is read.
        unsafe { raw::cuMemcpy3D_v2(&array.copy_from(rows)) }?;
        Self::over(array, sampling)
    }

    pub fn surface(view: &View) -> Attempt<Self> {
        let (array, mut object) = (Texels::new(view, raw::ARRAY_SURFACE)?, 0);
        // SAFETY: the array is live, and the driver writes one object.
        unsafe { raw::cuSurfObjectCreate(&mut object, &array.resource()) }?;
        Ok(Self { array, object, is_surface: true })
    }

    /// A texture with the same texels.
    pub fn sampled(&self, sampling: Sampling) -> Attempt<Self> {
        Self::over(self.array.clone(), sampling)
    }

    pub fn enqueue_copy_from(&self, memory: raw::DevicePointer) -> Attempt<()> {
        // SAFETY: only device memory is touched.
        unsafe { raw::cuMemcpy3DAsync_v2(&self.array.copy_from(on_device(memory)), DEFAULT_STREAM) }
    }

    pub fn enqueue_copy_to(&self, memory: raw::DevicePointer) -> Attempt<()> {
        let mut copy = self.array.copy_from(on_device(memory));
        std::mem::swap(&mut copy.from, &mut copy.to);
        // SAFETY: only device memory is touched.
        unsafe { raw::cuMemcpy3DAsync_v2(&copy, DEFAULT_STREAM) }
    }

    fn over(array: Rc<Texels>, sampling: Sampling) -> Attempt<Self> {
        let address_modes = [address_mode(sampling.address); 3];
        let mut reading = TextureReading { address_modes, ..TextureReading::default() };
        if sampling.linear {
            reading.filter_mode = raw::FILTER_MODE_LINEAR;
        }
        if !sampling.as_floats {
            reading.flags |= raw::TEXTURE_READ_AS_INTEGER;
        }
        if sampling.normalized {
            reading.flags |= raw::TEXTURE_NORMALIZED_COORDINATES;
        }
        let mut object = 0;
        // SAFETY: the array is live, and the view may be null.
        unsafe { raw::cuTexObjectCreate(&mut object, &array.resource(), &reading, ptr::null()) }?;
        Ok(Self { array, object, is_surface: false })
    }
}

impl Drop for CudaImage {
    fn drop(&mut self) {
        let destroy =
            if self.is_surface { raw::cuSurfObjectDestroy } else { raw::cuTexObjectDestroy };
        // SAFETY: the object is live, and is not used again.
        let _ = unsafe { destroy(self.object) };
    }
}

impl Drop for Texels {
    fn drop(&mut self) {
        // SAFETY: the array is live, and its last object is gone.
        let _ = unsafe { raw::cuArrayDestroy(self.handle) };
    }
}

/// The value in `CUaddress_mode`.
fn address_mode(address: Address) -> c_uint {
    match address {
        Address::Wrap => 0,
        Address::Clamp => 1,
        Address::Mirror => 2,
        Address::Border => 3,
    }
}

/// The value in `CUarray_format`.
fn format(scalar: Scalar) -> Attempt<c_uint> {
    Ok(match scalar {
        Scalar::U8 => 0x01,
        Scalar::U16 => 0x02,
        Scalar::U32 => 0x03,
        Scalar::I8 => 0x08,
        Scalar::I16 => 0x09,
        Scalar::I32 => 0x0a,
        Scalar::F16 => 0x10,
        Scalar::F32 => 0x20,
        wide => return Err(Error::input(format!("a texture cannot hold {wide}")).into()),
    })
}
