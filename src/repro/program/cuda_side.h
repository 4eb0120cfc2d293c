// NVRTC and the CUDA driver API.
#pragma once

#include "model.h"

// The bundled code, or what NVRTC has made of the source.
struct CudaCode { Bytes cubin, ptx; std::map<string, string> entries; };

inline uint64_t fnv1a(const string& text) {
    uint64_t hash = 0xcbf29ce484222325;
    for (unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
    return hash;
}

inline CudaCode run_nvrtc(const Build& build, const string& source, int arch) {
    Library nvrtc(build.nvrtc);
    IMPORT(nvrtc, int, nvrtcVersion, int*, int*);
    IMPORT(nvrtc, int, nvrtcCreateProgram, Handle*, const char*, const char*, int, const char**, const char**);
    IMPORT(nvrtc, int, nvrtcAddNameExpression, Handle, const char*);
    IMPORT(nvrtc, int, nvrtcCompileProgram, Handle, int, const char**);
    IMPORT(nvrtc, int, nvrtcGetLoweredName, Handle, const char*, const char**);
    Handle program;
    auto fetch = [&](const string& getter) {
        size_t size = 0;
        check(nvrtc.find<int(Handle, size_t*)>((getter + "Size").c_str())(program, &size), getter.c_str());
        Bytes bytes(size, 0);
        if (size) check(nvrtc.find<int(Handle, char*)>(getter.c_str())(program, bytes.data()), getter.c_str());
        return bytes;
    };
    const char* home = std::getenv("CUDA_HOME");
    vector<string> flags = build.flags;
    auto is_arch = [](const string& f) { return !f.rfind("-arch", 0) || !f.rfind("--gpu-arch", 0); };
    if (std::none_of(flags.begin(), flags.end(), is_arch)) flags.push_back("-arch=sm_" + std::to_string(arch));
    for (const char* folder : {"/include", "/include/cccl"})
        flags.push_back("-I" + string(home ? home : "/usr/local/cuda") + folder);
    vector<const char*> options;
    for (const string& flag : flags) options.push_back(flag.c_str());

    CHECKED(nvrtcCreateProgram, &program, source.c_str(), build.source.c_str(), 0, nullptr, nullptr);
    for (auto& entry : build.entries) CHECKED(nvrtcAddNameExpression, program, entry.first.c_str());
    if (nvrtcCompileProgram(program, options.size(), options.data())) fail(fetch("nvrtcGetProgramLog"));
    CudaCode code{fetch("nvrtcGetCUBIN"), fetch("nvrtcGetPTX"), {}};
    for (auto& entry : build.entries) {
        const char* symbol;
        CHECKED(nvrtcGetLoweredName, program, entry.first.c_str(), &symbol);
        code.entries[entry.first] = symbol;
    }
    int major, minor;
    CHECKED(nvrtcVersion, &major, &minor);
    std::printf("compiled %s with NVRTC %d.%d\n", build.source.c_str(), major, minor);
    return code;
}

// The bundled code is used only if the source has not been edited.
inline CudaCode compile_cuda(const Build& build, int arch) {
    if (!build.source.empty()) {
        string source = read_file(build.source);
        try {
            return run_nvrtc(build, source, arch);
        } catch (const std::runtime_error& error) {
            if (build.ptx.empty() || fnv1a(source) != build.source_hash) throw;
            string why = error.what();
            std::printf("using the bundled code for %s: %s\n", build.source.c_str(), why.substr(0, why.find('\n')).c_str());
        }
    }
    if (build.cubin.empty() && build.ptx.empty()) fail("this side did not compile, so it has no code");
    auto stored = [](const string& path) { return path.empty() ? Bytes() : read_file(path); };
    return {stored(build.cubin), stored(build.ptx), build.entries};
}

// CUDA_ARRAY3D_DESCRIPTOR, CUDA_MEMCPY3D, CUDA_RESOURCE_DESC and CUDA_TEXTURE_DESC.
struct ArrayShape { size_t width, height, depth; unsigned format, channels, flags; };
struct CopyEnd {
    size_t x, y, z, lod;
    unsigned memory_type;
    const void* host;
    Handle device, array, reserved;
    size_t pitch, height;
};
struct Copy3D { CopyEnd from, to; size_t row_bytes, height, depth; };
struct Resource { unsigned type; Handle array; int rest[30]; unsigned flags; };
struct Reading { unsigned address[3], filter, flags, rest[21]; };
// CUlaunchAttribute and CUlaunchConfig.
struct alignas(8) LaunchAttribute { unsigned id, padding, value[16]; };
struct LaunchConfig { unsigned grid[3], block[3], shared_bytes; Handle stream; LaunchAttribute* attributes; unsigned count; };

// A device pointer and a texture object are 64 bits wide, so both are passed as a Handle.
struct Cuda : Device {
    Library driver{"libcuda.so.1"};
    IMPORT(driver, int, cuInit, unsigned);
    IMPORT(driver, int, cuDeviceGetCount, int*);
    IMPORT(driver, int, cuDeviceGet, int*, int);
    IMPORT(driver, int, cuDeviceGetName, char*, int, int);
    IMPORT(driver, int, cuDeviceGetUuid_v2, unsigned char*, int);
    IMPORT(driver, int, cuDeviceGetAttribute, int*, int, int);
    IMPORT(driver, int, cuDevicePrimaryCtxRetain, Handle*, int);
    IMPORT(driver, int, cuCtxSetCurrent, Handle);
    IMPORT(driver, int, cuMemAlloc_v2, Handle*, size_t);
    IMPORT(driver, int, cuMemcpyHtoD_v2, Handle, const void*, size_t);
    IMPORT(driver, int, cuMemcpyDtoH_v2, void*, Handle, size_t);
    IMPORT(driver, int, cuMemsetD8Async, Handle, unsigned char, size_t, Handle);
    IMPORT(driver, int, cuMemcpyDtoDAsync_v2, Handle, Handle, size_t, Handle);
    IMPORT(driver, int, cuArray3DCreate_v2, Handle*, const ArrayShape*);
    IMPORT(driver, int, cuMemcpy3D_v2, const Copy3D*);
    IMPORT(driver, int, cuMemcpy3DAsync_v2, const Copy3D*, Handle);
    IMPORT(driver, int, cuSurfObjectCreate, Handle*, const Resource*);
    IMPORT(driver, int, cuTexObjectCreate, Handle*, const Resource*, const Reading*, const void*);
    IMPORT(driver, int, cuModuleLoadData, Handle*, const void*);
    IMPORT(driver, int, cuModuleGetGlobal_v2, Handle*, size_t*, Handle, const char*);
    IMPORT(driver, int, cuModuleGetFunction, Handle*, Handle, const char*);
    IMPORT(driver, int, cuFuncSetAttribute, Handle, int, int);
    IMPORT(driver, int, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned,
           unsigned, unsigned, Handle, void**, void**);
    IMPORT(driver, int, cuEventCreate, Handle*, unsigned);
    IMPORT(driver, int, cuEventRecord, Handle, Handle);
    IMPORT(driver, int, cuEventElapsedTime, float*, Handle, Handle);
    IMPORT(driver, int, cuStreamSynchronize, Handle);
    enum { L2_CACHE_SIZE = 38, MAJOR = 75, MINOR = 76, MAX_DYNAMIC_SHARED = 8, LARGE_CLUSTERS = 14 };
    enum : unsigned { HOST = 1, DEVICE = 2, ARRAY = 3, SURFACE = 2, COOPERATIVE = 2, CLUSTER = 4 };

    int device = 0;
    string uuid;
    Handle context = nullptr, stamps[2] = {};
    std::map<Handle, std::map<string, string>> entries;
    std::map<Handle, unsigned> shared_limits;

    // The GPU with this UUID if it is here, else the first.
    explicit Cuda(const string& wanted) {
        int count;
        CHECKED(cuInit, 0);
        CHECKED(cuDeviceGetCount, &count);
        for (int ordinal = 0; ordinal < count; ordinal++) {
            int candidate;
            unsigned char id[16];
            CHECKED(cuDeviceGet, &candidate, ordinal);
            CHECKED(cuDeviceGetUuid_v2, id, candidate);
            if (ordinal == 0 || hex(id) == wanted) device = candidate, uuid = hex(id);
        }
        char text[256] = {};
        CHECKED(cuDeviceGetName, text, sizeof text - 1, device);
        name = text;
    }

    int attribute(int which) {
        int value;
        CHECKED(cuDeviceGetAttribute, &value, which, device);
        return value;
    }

    void enter() {
        if (!context) CHECKED(cuDevicePrimaryCtxRetain, &context, device);
        CHECKED(cuCtxSetCurrent, context);
    }

    Handle allocate(size_t size) override {
        Handle memory;
        enter();
        CHECKED(cuMemAlloc_v2, &memory, size);
        return memory;
    }

    void write(Handle to, const Bytes& bytes) override {
        enter();
        CHECKED(cuMemcpyHtoD_v2, to, bytes.data(), bytes.size());
    }

    Bytes read(Handle from, size_t size) override {
        Bytes bytes(size, 0);
        enter();
        CHECKED(cuMemcpyDtoH_v2, bytes.data(), from, size);
        return bytes;
    }

    void fill(Handle to, unsigned char byte, size_t size) override {
        enter();
        CHECKED(cuMemsetD8Async, to, byte, size, nullptr);
    }

    void copy(Handle from, Handle to, size_t size) override {
        enter();
        CHECKED(cuMemcpyDtoDAsync_v2, to, from, size, nullptr);
    }

    Handle image(const View& view, const Bytes& texels) override {
        Lane lane = view.layout.lanes[0];
        unsigned format = lane.kind == 'f' ? 8 * lane.size : (lane.kind == 'u' ? 1 : 8) + lane.size / 2;
        auto [width, height, depth] = view.extent;
        ArrayShape shape{width, height, depth, format, (unsigned)view.layout.lanes.size(), texels.empty() ? SURFACE : 0u};
        Handle array;
        enter();
        CHECKED(cuArray3DCreate_v2, &array, &shape);
        Copy3D upload = copy_to(array, view);
        upload.from.memory_type = HOST, upload.from.host = texels.data();
        if (!texels.empty()) CHECKED(cuMemcpy3D_v2, &upload);
        return array;
    }

    static Copy3D copy_to(Handle array, const View& view) {
        Copy3D copy{};
        copy.to.memory_type = ARRAY, copy.to.array = array;
        copy.row_bytes = copy.from.pitch = view.extent[0] * view.layout.stride;
        copy.height = copy.from.height = std::max<size_t>(view.extent[1], 1);
        copy.depth = std::max<size_t>(view.extent[2], 1);
        return copy;
    }

    void copy_image(Handle image, Handle memory, const View& view, bool to_image) override {
        Copy3D copy = copy_to(image, view);
        copy.from.memory_type = DEVICE, copy.from.device = memory;
        if (!to_image) std::swap(copy.from, copy.to);
        enter();
        CHECKED(cuMemcpy3DAsync_v2, &copy, nullptr);
    }

    Handle image_parameter(Handle image, const View& view) override {
        Resource resource{};
        resource.array = image;
        Handle object;
        enter();
        if (view.space == Space::Surface) {
            CHECKED(cuSurfObjectCreate, &object, &resource);
            return object;
        }
        const unsigned READ_AS_INTEGER = 1, NORMALIZED = 2, address = (unsigned)view.sampling.address;
        unsigned flags = (view.sampling.as_floats ? 0 : READ_AS_INTEGER) | (view.sampling.normalized ? NORMALIZED : 0);
        Reading reading{{address, address, address}, view.sampling.linear, flags, {}};
        CHECKED(cuTexObjectCreate, &object, &resource, &reading, nullptr);
        return object;
    }

    // A CUBIN fits one architecture only, so the PTX is tried after it.
    Handle load(const Build& build) override {
        CudaCode code = compile_cuda(build, 10 * attribute(MAJOR) + attribute(MINOR));
        Handle module;
        enter();
        if (code.cubin.empty() || cuModuleLoadData(&module, code.cubin.data()))
            CHECKED(cuModuleLoadData, &module, code.ptx.c_str());
        entries[module] = code.entries;
        return module;
    }

    void write_symbol(Handle module, const string& symbol, const Bytes& bytes) override {
        Handle address;
        size_t size;
        enter();
        CHECKED(cuModuleGetGlobal_v2, &address, &size, module, symbol.c_str());
        write(address, bytes.substr(0, size));
    }

    Handle kernel(Handle module, const Step& step) override {
        Handle function;
        enter();
        CHECKED(cuModuleGetFunction, &function, module, entries[module].at(step.entry).c_str());
        if (step.shared_bytes > shared_limits[function]) {
            CHECKED(cuFuncSetAttribute, function, MAX_DYNAMIC_SHARED, step.shared_bytes);
            shared_limits[function] = step.shared_bytes;
        }
        if (!step.cluster.empty()) CHECKED(cuFuncSetAttribute, function, LARGE_CLUSTERS, 1);
        for (Handle& stamp : stamps)
            if (!stamp) CHECKED(cuEventCreate, &stamp, 0);
        return function;
    }

    void enqueue(const Launch& launch, bool timed) override {
        unsigned grid[3] = {1, 1, 1}, block[3] = {1, 1, 1};
        for (size_t axis = 0; axis < launch.step.global.size(); axis++) {
            block[axis] = launch.step.local.at(axis);
            grid[axis] = launch.step.global[axis] / block[axis];
        }
        vector<void*> parameters;
        for (const Bound& bound : launch.parameters) parameters.push_back((void*)bound.bytes.data());
        vector<LaunchAttribute> attributes;
        if (launch.step.is_cooperative) attributes.push_back({COOPERATIVE, 0, {1}});
        if (!launch.step.cluster.empty()) {
            attributes.push_back({CLUSTER, 0, {1, 1, 1}});
            std::copy(launch.step.cluster.begin(), launch.step.cluster.end(), attributes.back().value);
        }
        enter();
        if (timed) CHECKED(cuEventRecord, stamps[0], nullptr);
        if (attributes.empty()) {
            CHECKED(cuLaunchKernel, launch.kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                    launch.step.shared_bytes, nullptr, parameters.data(), nullptr);
        } else {
            // Drivers before 520 lack this call, so it is looked up only here.
            static IMPORT(driver, int, cuLaunchKernelEx, const LaunchConfig*, Handle, void**, void**);
            LaunchConfig config{{grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, launch.step.shared_bytes,
                                nullptr, attributes.data(), (unsigned)attributes.size()};
            CHECKED(cuLaunchKernelEx, &config, launch.kernel, parameters.data(), nullptr);
        }
        if (timed) CHECKED(cuEventRecord, stamps[1], nullptr);
    }

    double elapsed_us() override {
        float milliseconds;
        CHECKED(cuEventElapsedTime, &milliseconds, stamps[0], stamps[1]);
        return milliseconds * 1e3;
    }

    void finish() override {
        enter();
        CHECKED(cuStreamSynchronize, nullptr);
    }
};
