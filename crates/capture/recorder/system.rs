//! The few calls of the C library that `std` lacks, and calling a function by its address.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

const CLOCK_MONOTONIC: c_int = 1;
const RTLD_LAZY: c_int = 1;
pub const READ_AND_WRITE: c_int = 3;

unsafe extern "C" {
    fn clock_gettime(clock: c_int, time: *mut [i64; 2]) -> c_int;
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> usize;
    fn dladdr(address: usize, info: *mut [usize; 4]) -> c_int;
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    pub safe fn getpagesize() -> c_int;
    pub fn mmap(at: usize, size: usize, access: c_int, flags: c_int, fd: c_int, from: i64)
    -> isize;
    pub fn mprotect(at: usize, size: usize, access: c_int) -> c_int;
    pub fn madvise(at: usize, size: usize, advice: c_int) -> c_int;
    pub safe fn posix_fallocate(fd: c_int, from: i64, size: i64) -> c_int;
}

/// Nanoseconds on a clock that all processes share.
pub extern "C" fn now() -> u64 {
    let mut time = [0; 2];
    unsafe { clock_gettime(CLOCK_MONOTONIC, &mut time) };
    time[0] as u64 * 1_000_000_000 + time[1] as u64
}

/// A child that `fork` makes does not run it.
pub fn at_exit(handler: fn()) {
    type OwnedHandler = (u32, fn());
    static HANDLERS: Mutex<Vec<OwnedHandler>> = Mutex::new(Vec::new());
    extern "C" fn run_latest() {
        let latest = lock(&HANDLERS).pop();
        latest.into_iter().filter(|it| it.0 == std::process::id()).for_each(|it| it.1());
    }
    lock(&HANDLERS).push((std::process::id(), handler));
    atexit(run_latest);
}

/// The path under which this library was first opened.
pub fn own_path() -> String {
    let mut info = [0; 4];
    unsafe {
        dladdr(own_path as *const () as usize, &mut info);
        c_text(info[0])
    }
}

/// It is never unloaded.
#[derive(Clone, Copy, PartialEq)]
pub struct Library(usize);

impl Library {
    pub fn open(path: impl Into<Vec<u8>>) -> Option<Self> {
        let handle = unsafe { dlopen(CString::new(path).ok()?.as_ptr(), RTLD_LAZY) };
        (!handle.is_null()).then_some(Self(handle as usize))
    }

    pub fn function(self, name: &CStr) -> Option<usize> {
        Some(unsafe { dlsym(self.0 as *mut c_void, name.as_ptr()) }).filter(|it| *it != 0)
    }
}

/// The most arguments that a recorded function has.
pub const MOST_WORDS: usize = 14;
type W = usize;
/// Every recorded function takes only integers and pointers. On x86-64 and AArch64 each is passed as
/// one word, and a function ignores the words after its own. A narrow one has noise in its upper bits.
pub type AnyFunction = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;

pub unsafe fn invoke(function: usize, given: &[usize]) -> usize {
    let mut words = [0; MOST_WORDS];
    words[..given.len()].copy_from_slice(given);
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = words;
    std::mem::transmute::<usize, AnyFunction>(function)(a, b, c, d, e, f, g, h, i, j, k, l, m, n)
}

/// The argument for a value that a function fills in.
pub fn out<T: ?Sized>(value: &mut T) -> usize {
    std::ptr::from_mut(value).cast::<u8>() as usize
}

pub fn address<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).cast::<u8>() as usize
}

pub unsafe fn read<T: Copy>(at: usize) -> T {
    (at as *const T).read_unaligned()
}

/// Empty for a null pointer.
pub unsafe fn items<'a, T>(at: usize, count: usize) -> &'a [T] {
    if at == 0 { &[] } else { std::slice::from_raw_parts(at as *const T, count) }
}

/// Empty for a null pointer.
pub unsafe fn c_bytes<'a>(at: usize) -> &'a [u8] {
    if at == 0 { &[] } else { CStr::from_ptr(at as *const c_char).to_bytes() }
}

pub unsafe fn c_text(at: usize) -> String {
    String::from_utf8_lossy(c_bytes(at)).into_owned()
}

/// A panic elsewhere in the library must not stop the program's other threads.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
