//! A pair's images, as the emulator describes them.

use crate::backend::workspace::extent;
use crate::stop::Attempt;
use kparity_core::data::Scalar;
use kparity_core::error::Error;
use kparity_emulator::{AddressMode, Allocation, ChannelType, ImageFormat, Sampler};
use kparity_model::pair::{Address, Api, Sampling, View};

#[derive(Clone, Copy)]
pub(super) struct EmulatedImage {
    pub texels: Allocation,
    pub sampling: Sampling,
    pub is_writable: bool,
}

impl EmulatedImage {
    /// What a kernel gets for it.
    pub fn handle(self) -> u64 {
        let Sampling { address, linear, normalized, .. } = self.sampling;
        let address = match address {
            Address::Clamp => AddressMode::Clamp,
            Address::Border => AddressMode::Border,
            Address::Wrap => AddressMode::Wrap,
            Address::Mirror => AddressMode::Mirror,
        };
        self.texels.image_handle(Sampler { address, is_linear: linear, is_normalized: normalized })
    }
}

pub(super) fn image_format(view: &View, api: Api) -> Attempt<ImageFormat> {
    let lanes = view.layout(api).lanes;
    let sampling = view.space.sampling().unwrap_or_default();
    if sampling.as_floats && !sampling.linear && !lanes[0].scalar.is_float() {
        return Err(Error::limit("the emulator has no `as_floats` without a linear filter").into());
    }
    let channel = match lanes[0].scalar {
        Scalar::U8 => ChannelType::U8,
        Scalar::U16 => ChannelType::U16,
        Scalar::U32 => ChannelType::U32,
        Scalar::I8 => ChannelType::I8,
        Scalar::I16 => ChannelType::I16,
        Scalar::I32 => ChannelType::I32,
        Scalar::F16 => ChannelType::F16,
        Scalar::F32 => ChannelType::F32,
        wide => return Err(Error::input(format!("a texture cannot hold {wide}")).into()),
    };
    let (extent, is_opaque) = (extent(&view.shape), api == Api::OpenCl);
    Ok(ImageFormat { channel, channels: lanes.len(), extent, is_opaque })
}
