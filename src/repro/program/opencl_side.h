// OpenCL, through the system's loader.
#pragma once

#include "model.h"
#include "values.h"

// cl_image_format and cl_image_desc.
struct ImageFormat { unsigned order, type; };
struct ImageShape {
    unsigned type;
    size_t width, height, depth, array_size, row_pitch, slice_pitch;
    unsigned mip_levels, samples;
    Handle buffer;
};

struct OpenCl : Device {
    Library loader{"libOpenCL.so.1"};
    IMPORT(loader, int, clGetPlatformIDs, unsigned, Handle*, unsigned*);
    IMPORT(loader, int, clGetDeviceIDs, Handle, uint64_t, unsigned, Handle*, unsigned*);
    IMPORT(loader, int, clGetDeviceInfo, Handle, unsigned, size_t, void*, size_t*);
    IMPORT(loader, Handle, clCreateContext, const intptr_t*, unsigned, const Handle*, void*, void*, int*);
    IMPORT(loader, Handle, clCreateCommandQueue, Handle, Handle, uint64_t, int*);
    IMPORT(loader, Handle, clCreateBuffer, Handle, uint64_t, size_t, void*, int*);
    IMPORT(loader, Handle, clCreateImage, Handle, uint64_t, const ImageFormat*, const ImageShape*, const void*, int*);
    IMPORT(loader, Handle, clCreateSampler, Handle, unsigned, unsigned, unsigned, int*);
    IMPORT(loader, Handle, clCreateProgramWithSource, Handle, unsigned, const char**, const size_t*, int*);
    IMPORT(loader, Handle, clCreateProgramWithBinary, Handle, unsigned, const Handle*, const size_t*, const char**, int*, int*);
    IMPORT(loader, int, clBuildProgram, Handle, unsigned, const Handle*, const char*, void*, void*);
    IMPORT(loader, int, clGetProgramBuildInfo, Handle, Handle, unsigned, size_t, void*, size_t*);
    IMPORT(loader, Handle, clCreateKernel, Handle, const char*, int*);
    IMPORT(loader, int, clSetKernelArg, Handle, unsigned, size_t, const void*);
    IMPORT(loader, int, clEnqueueWriteBuffer, Handle, Handle, unsigned, size_t, size_t, const void*, unsigned, const Handle*, Handle*);
    IMPORT(loader, int, clEnqueueReadBuffer, Handle, Handle, unsigned, size_t, size_t, void*, unsigned, const Handle*, Handle*);
    IMPORT(loader, int, clEnqueueFillBuffer, Handle, Handle, const void*, size_t, size_t, size_t, unsigned, const Handle*, Handle*);
    IMPORT(loader, int, clEnqueueCopyBuffer, Handle, Handle, Handle, size_t, size_t, size_t, unsigned, const Handle*, Handle*);
    IMPORT(loader, int, clEnqueueCopyBufferToImage, Handle, Handle, Handle, size_t, const size_t*, const size_t*, unsigned, const Handle*, Handle*);
    IMPORT(loader, int, clEnqueueCopyImageToBuffer, Handle, Handle, Handle, const size_t*, const size_t*, size_t, unsigned, const Handle*, Handle*);
    IMPORT(loader, Handle, clSVMAlloc, Handle, uint64_t, size_t, unsigned);
    IMPORT(loader, int, clEnqueueSVMMemcpy, Handle, unsigned, void*, const void*, size_t, unsigned, const Handle*, Handle*);
    IMPORT(loader, int, clEnqueueSVMMemFill, Handle, Handle, const void*, size_t, size_t, unsigned, const Handle*, Handle*);
    IMPORT(loader, int, clSetKernelArgSVMPointer, Handle, unsigned, const void*);
    IMPORT(loader, int, clSetKernelExecInfo, Handle, unsigned, size_t, const void*);
    IMPORT(loader, int, clEnqueueNDRangeKernel, Handle, Handle, unsigned, const size_t*, const size_t*, const size_t*, unsigned, const Handle*, Handle*);
    IMPORT(loader, int, clGetEventProfilingInfo, Handle, unsigned, size_t, void*, size_t*);
    IMPORT(loader, int, clReleaseEvent, Handle);
    IMPORT(loader, int, clFlush, Handle);
    IMPORT(loader, int, clFinish, Handle);
    enum : unsigned {
        CPU = 2, GPU = 4, PROFILING = 2, READ_WRITE = 1, READ_ONLY = 4, COPY_HOST_PTR = 32,
        DEVICE_NAME = 0x102B, DEVICE_UUID = 0x106A, BUILD_LOG = 0x1183, START = 0x1282, END = 0x1283,
        R = 0x10B0, RG = 0x10B2, RGBA = 0x10B5, SNORM_INT8 = 0x10D0, UNORM_INT8 = 0x10D2,
        SIGNED_INT8 = 0x10D7, UNSIGNED_INT8 = 0x10DA, HALF_FLOAT = 0x10DD, FLOAT = 0x10DE,
        IMAGE2D = 0x10F1, IMAGE3D = 0x10F2, IMAGE1D = 0x10F4, NEAREST = 0x1140, LINEAR = 0x1141,
        CLAMP_TO_EDGE = 0x1131, CLAMP = 0x1132, REPEAT = 0x1133, MIRRORED_REPEAT = 0x1134, SVM_PTRS = 0x11B6,
    };

    bool is_gpu;
    int status = 0;
    Handle device, context, queue, event = nullptr;
    std::map<Handle, std::map<string, string>> entries;
    vector<Handle> svm;  // The allocations of shared virtual memory.

#define CREATED(function, ...) created(function(__VA_ARGS__, &status), #function)
    Handle created(Handle object, const char* function) {
        check(status, function);
        return object;
    }

    // The GPU with this UUID. If no UUID is given, a CPU.
    explicit OpenCl(const string& uuid) : is_gpu(!uuid.empty()), device(find(uuid)) {
        char text[1024] = {};
        CHECKED(clGetDeviceInfo, device, DEVICE_NAME, sizeof text - 1, text, nullptr);
        name = text;
        context = CREATED(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
        queue = CREATED(clCreateCommandQueue, context, device, PROFILING);
    }

    Handle find(const string& uuid) {
        Handle platforms[64], devices[64];
        unsigned platform_count, count;
        CHECKED(clGetPlatformIDs, 64, platforms, &platform_count);
        for (unsigned p = 0; p < std::min(platform_count, 64u); p++) {
            if (clGetDeviceIDs(platforms[p], is_gpu ? GPU : CPU, 64, devices, &count)) continue;
            for (unsigned d = 0; d < std::min(count, 64u); d++) {
                unsigned char id[16];
                if (!is_gpu || (!clGetDeviceInfo(devices[d], DEVICE_UUID, 16, id, nullptr) && hex(id) == uuid))
                    return devices[d];
            }
        }
        fail(is_gpu ? "OpenCL does not list the GPU " + uuid : "OpenCL lists no CPU");
    }

    Handle allocate(size_t size) override { return CREATED(clCreateBuffer, context, READ_WRITE, size, nullptr); }

    Handle allocate_addressable(size_t size) override {
        svm.push_back(clSVMAlloc(context, READ_WRITE, size, 0));
        if (!svm.back()) fail("clSVMAlloc gave no memory");
        return svm.back();
    }

    bool is_svm(Handle memory) { return std::count(svm.begin(), svm.end(), memory); }

    void copy_svm(void* to, const void* from, size_t size, bool waits) {
        CHECKED(clEnqueueSVMMemcpy, queue, waits, to, from, size, 0, nullptr, nullptr);
    }

    void write(Handle to, const Bytes& bytes) override {
        if (is_svm(to)) return copy_svm(to, bytes.data(), bytes.size(), true);
        CHECKED(clEnqueueWriteBuffer, queue, to, true, 0, bytes.size(), bytes.data(), 0, nullptr, nullptr);
    }

    Bytes read(Handle from, size_t size) override {
        Bytes bytes(size, 0);
        if (is_svm(from)) copy_svm(bytes.data(), from, size, true);
        else CHECKED(clEnqueueReadBuffer, queue, from, true, 0, size, bytes.data(), 0, nullptr, nullptr);
        return bytes;
    }

    void fill(Handle to, unsigned char byte, size_t size) override {
        if (is_svm(to)) CHECKED(clEnqueueSVMMemFill, queue, to, &byte, 1, size, 0, nullptr, nullptr);
        else CHECKED(clEnqueueFillBuffer, queue, to, &byte, 1, 0, size, 0, nullptr, nullptr);
    }

    void copy(Handle from, Handle to, size_t size) override {
        if (is_svm(to)) return copy_svm(to, from, size, false);
        CHECKED(clEnqueueCopyBuffer, queue, from, to, 0, 0, size, 0, nullptr, nullptr);
    }

    Handle image(const View& view, const Bytes& texels) override {
        Lane lane = view.layout.lanes[0];
        size_t lanes = view.layout.lanes.size();
        unsigned bytes = view.sampling.as_floats ? (lane.kind == 'u' ? UNORM_INT8 : SNORM_INT8)
                                                 : (lane.kind == 'u' ? UNSIGNED_INT8 : SIGNED_INT8);
        ImageFormat format{lanes == 1 ? R : lanes == 2 ? RG : RGBA, bytes + (unsigned)lane.size / 2};
        if (lane.kind == 'f') format.type = lane.size == 2 ? HALF_FLOAT : FLOAT;
        auto [width, height, depth] = view.extent;
        ImageShape shape{depth ? IMAGE3D : height ? IMAGE2D : IMAGE1D, width, height, depth, 0, 0, 0, 0, 0, nullptr};
        if (texels.empty()) return CREATED(clCreateImage, context, READ_WRITE, &format, &shape, nullptr);
        return CREATED(clCreateImage, context, READ_ONLY | COPY_HOST_PTR, &format, &shape, texels.data());
    }

    void copy_image(Handle image, Handle memory, const View& view, bool to_image) override {
        size_t origin[3] = {}, region[3];
        for (int axis : {0, 1, 2}) region[axis] = std::max<size_t>(view.extent[axis], 1);
        if (to_image) CHECKED(clEnqueueCopyBufferToImage, queue, memory, image, 0, origin, region, 0, nullptr, nullptr);
        else CHECKED(clEnqueueCopyImageToBuffer, queue, image, memory, origin, region, 0, 0, nullptr, nullptr);
    }

    Handle sampler(Sampling sampling) override {
        const unsigned modes[] = {REPEAT, CLAMP_TO_EDGE, MIRRORED_REPEAT, CLAMP};
        return CREATED(clCreateSampler, context, sampling.normalized, modes[(int)sampling.address],
                       sampling.linear ? LINEAR : NEAREST);
    }

    // NVIDIA's program binary is PTX, which ends with a NUL.
    Handle load(const Build& build) override {
        bool is_binary = build.source.empty(), is_ptx = is_binary && !build.ptx.empty();
        string text = read_file(is_ptx ? build.ptx : is_binary ? build.cubin : build.source), flags;
        const char* start = text.c_str();
        size_t size = text.size() + is_ptx;
        Handle program = is_binary ? CREATED(clCreateProgramWithBinary, context, 1, &device, &size, &start, nullptr)
                                   : CREATED(clCreateProgramWithSource, context, 1, &start, nullptr);
        for (const string& flag : build.flags)
            if (is_gpu || (flag.rfind("-cl-nv-", 0) && flag.rfind("-nv-", 0))) flags += flag + " ";
        if (int error = clBuildProgram(program, 1, &device, flags.c_str(), nullptr, nullptr)) {
            CHECKED(clGetProgramBuildInfo, program, device, BUILD_LOG, 0, nullptr, &size);
            string log(size, 0);
            CHECKED(clGetProgramBuildInfo, program, device, BUILD_LOG, size, log.data(), nullptr);
            fail("clBuildProgram gave error " + std::to_string(error) + "\n" + log);
        }
        if (!is_binary) std::printf("compiled %s with OpenCL\n", build.source.c_str());
        entries[program] = build.entries;
        return program;
    }

    Handle kernel(Handle program, const Step& step) override {
        Handle kernel = CREATED(clCreateKernel, program, entries[program].at(step.entry).c_str());
        if (!svm.empty()) CHECKED(clSetKernelExecInfo, kernel, SVM_PTRS, svm.size() * sizeof(Handle), svm.data());
        return kernel;
    }

    void enqueue(const Launch& launch, bool timed) override {
        unsigned index = 0;
        for (auto& [bytes, local_size, is_address] : launch.parameters) {
            if (is_address) CHECKED(clSetKernelArgSVMPointer, launch.kernel, index++, get<Handle>(bytes.data()));
            else if (local_size) CHECKED(clSetKernelArg, launch.kernel, index++, local_size, nullptr);
            else CHECKED(clSetKernelArg, launch.kernel, index++, bytes.size(), bytes.data());
        }
        const Step& step = launch.step;
        CHECKED(clEnqueueNDRangeKernel, queue, launch.kernel, step.global.size(), nullptr, step.global.data(),
                step.local.empty() ? nullptr : step.local.data(), 0, nullptr, timed ? &event : nullptr);
        if (timed) CHECKED(clFlush, queue);
    }

    double elapsed_us() override {
        uint64_t start, end;
        CHECKED(clGetEventProfilingInfo, event, START, 8, &start, nullptr);
        CHECKED(clGetEventProfilingInfo, event, END, 8, &end, nullptr);
        CHECKED(clReleaseEvent, event);
        return (end - start) / 1e3;
    }

    void finish() override { CHECKED(clFinish, queue); }
};
