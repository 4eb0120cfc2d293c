//! A driver's dispatch table, and asking an object about itself.

use crate::system::{invoke, out, read};

/// The functions that may be recorded, with their places in the table.
const RECORDED: &str = "2 clGetDeviceIDs 4 clCreateContext 5 clCreateContextFromType 7 clReleaseContext \
    9 clCreateCommandQueue 11 clReleaseCommandQueue 12 clGetCommandQueueInfo \
    14 clCreateBuffer 15 clCreateImage2D 16 clCreateImage3D \
    18 clReleaseMemObject 22 clCreateSampler 26 clCreateProgramWithSource 27 clCreateProgramWithBinary \
    30 clBuildProgram 32 clGetProgramInfo 34 clCreateKernel 35 clCreateKernelsInProgram 38 clSetKernelArg 41 clWaitForEvents \
    46 clFlush 47 clFinish 48 clEnqueueReadBuffer 49 clEnqueueWriteBuffer 50 clEnqueueCopyBuffer \
    51 clEnqueueReadImage 52 clEnqueueWriteImage 53 clEnqueueCopyImage 54 clEnqueueCopyImageToBuffer \
    55 clEnqueueCopyBufferToImage 56 clEnqueueMapBuffer 57 clEnqueueMapImage 58 clEnqueueUnmapMemObject \
    59 clEnqueueNDRangeKernel 60 clEnqueueTask 81 clSetEventCallback 82 clCreateSubBuffer 84 clCreateUserEvent \
    85 clSetUserEventStatus 86 clEnqueueReadBufferRect 87 clEnqueueWriteBufferRect \
    88 clEnqueueCopyBufferRect 96 clCreateImage 98 clCompileProgram 99 clLinkProgram 102 clEnqueueFillBuffer \
    103 clEnqueueFillImage 104 clEnqueueMigrateMemObjects 123 clCreateCommandQueueWithProperties \
    126 clSVMAlloc 127 clSVMFree 129 clEnqueueSVMMemcpy 130 clEnqueueSVMMemFill 131 clEnqueueSVMMap \
    132 clEnqueueSVMUnmap 133 clCreateSamplerWithProperties 134 clSetKernelArgSVMPointer 137 clCloneKernel \
    138 clCreateProgramWithIL 146 clCreateBufferWithProperties 147 clCreateImageWithProperties";
/// An older driver's table is shorter.
const LENGTHS: [(&str, usize); 4] =
    [("OpenCL 1.0", 81), ("OpenCL 1.1", 93), ("OpenCL 1.2", 109), ("OpenCL 2", 137)];

/// The functions that this library calls itself, by their places.
#[derive(Clone, Copy)]
pub enum Function {
    GetPlatformInfo = 1,
    GetCommandQueueInfo = 12,
    CreateBuffer = 14,
    ReleaseMemObject = 18,
    GetMemObjectInfo = 20,
    GetImageInfo = 21,
    GetSamplerInfo = 25,
    GetProgramInfo = 32,
    GetProgramBuildInfo = 33,
    GetKernelInfo = 39,
    WaitForEvents = 41,
    GetEventInfo = 42,
    RetainEvent = 43,
    ReleaseEvent = 44,
    GetEventProfilingInfo = 45,
    Finish = 47,
    EnqueueReadBuffer = 48,
    EnqueueCopyBuffer = 50,
    EnqueueCopyImageToBuffer = 54,
    EnqueueSvmMemcpy = 129,
}

impl Function {
    /// Its address in the driver that made `object`.
    pub unsafe fn of(self, object: usize) -> usize {
        read(read::<usize>(object) + self as usize * size_of::<usize>())
    }
}

pub fn functions(version: &str) -> impl Iterator<Item = (usize, &'static str)> {
    let length = LENGTHS.iter().find(|it| version.starts_with(it.0)).map_or(usize::MAX, |it| it.1);
    let mut words = RECORDED.split_whitespace();
    let next = move || Some((words.next()?.parse().ok()?, words.next()?));
    std::iter::from_fn(next).filter(move |(index, _)| *index < length)
}

/// `object` is the function's first argument.
pub unsafe fn call(object: usize, function: Function, others: &[usize]) -> usize {
    let mut args = [object; 10];
    args[1..=others.len()].copy_from_slice(others);
    invoke(function.of(object), &args[..=others.len()])
}

pub unsafe fn checked(object: usize, function: Function, others: &[usize]) -> Result<(), String> {
    match call(object, function, others) as i32 {
        0 => Ok(()),
        status => Err(format!("OpenCL gave the error {status}")),
    }
}

/// The default if the driver does not answer.
pub unsafe fn info<T: Default>(object: usize, function: Function, what: usize) -> T {
    let mut value = T::default();
    call(object, function, &[what, size_of::<T>(), out(&mut value), 0]);
    value
}

/// `what` are the arguments before the size.
pub unsafe fn info_bytes(object: usize, function: Function, what: &[usize]) -> Vec<u8> {
    let mut size = 0_usize;
    call(object, function, &[what, &[0, 0, out(&mut size)]].concat());
    let mut bytes = vec![0_u8; size];
    call(object, function, &[what, &[size, out(&mut bytes[..]), 0]].concat());
    bytes
}

pub unsafe fn info_text(object: usize, function: Function, what: &[usize]) -> String {
    String::from_utf8_lossy(&info_bytes(object, function, what)).trim_end_matches('\0').to_owned()
}
