// The CUDA form of pipeline.cpp, with a pool, a struct of pointers, a graph and pitched memory.
#include <chrono>

#include "host.h"

struct Job {
    const float* in;
    float* out;
    Settings settings;
};

__constant__ float weights[2 * RADIUS + 1];

__global__ void prepareKernel(Job job) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < job.settings.n) job.out[i] = job.in[i] * job.settings.gain;
}

template <class T> __global__ void smooth(const T* in, T* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    T sum = 0;
    for (int k = -RADIUS; k <= RADIUS; k++) {
        int at = min(max(i + k, 0), n - 1);
        sum += weights[k + RADIUS] * in[at];
    }
    out[i] = sum;
}

__global__ void total(const float* in, float* partials, int n) {
    extern __shared__ float sums[];
    int i = blockIdx.x * blockDim.x + threadIdx.x, own = threadIdx.x;
    sums[own] = i < n ? in[i] : 0;
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        __syncthreads();
        if (own < step) sums[own] += sums[own + step];
    }
    if (own == 0) partials[blockIdx.x] = sums[0];
}

__global__ void pick(const float* in, int* picked, int* count, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && in[i] > 1.5f) picked[atomicAdd(count, 1)] = i;
}

__global__ void shade(cudaTextureObject_t picture, float* grey, int pitch) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float4 colour = tex2D<float4>(picture, x - 1.5f, y + 0.5f);
    if (x < WIDTH) grey[y * pitch + x] = colour.x + colour.y;
}

__global__ void walk(const Node* nodes, float* sums) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (const Node* node = nodes + i; node; node = (const Node*)node->next) sum += node->value * node->weight;
    sums[i] = sum;
}

__global__ void ramp(int* out) { out[threadIdx.x] = 3 * threadIdx.x + 1; }

template <class T> T* zeros(size_t count) {
    T* memory;
    cudaMalloc(&memory, count * sizeof(T));
    cudaMemset(memory, 0, count * sizeof(T));
    return memory;
}

static void shade_and_walk() {
    cudaChannelFormatDesc format = cudaCreateChannelDesc<uchar4>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaMallocArray(&resource.res.array.array, &format, WIDTH, HEIGHT);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, picture().data(), 4 * WIDTH, 4 * WIDTH, HEIGHT, cudaMemcpyHostToDevice);
    cudaTextureDesc reading = {{cudaAddressModeBorder, cudaAddressModeBorder}, cudaFilterModePoint, cudaReadModeNormalizedFloat};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &reading, nullptr);
    float* grey;
    size_t pitch;
    cudaMallocPitch(&grey, &pitch, 4 * WIDTH, HEIGHT);
    shade<<<dim3(8, HEIGHT / 8), dim3(16, 8)>>>(texture, grey, pitch / 4);
    Node* nodes = zeros<Node>(NODES);
    cudaMemcpy(nodes, list_at(nodes).data(), NODES * sizeof(Node), cudaMemcpyHostToDevice);
    walk<<<NODES / 32, 32>>>(nodes, zeros<float>(NODES));
    cudaDeviceSynchronize();
}

static void time_a_chain() {
    int* out = zeros<int>(1);
    ramp<<<1, 1>>>(out);
    cudaDeviceSynchronize();
    auto began = std::chrono::steady_clock::now();
    for (int at = 1; at < chain(); at++) {
        ramp<<<1, 1>>>(out);
        if (at % 500 == 0) cudaDeviceSynchronize();
    }
    cudaDeviceSynchronize();
    printf("%.2f us for each launch\n", (std::chrono::steady_clock::now() - began).count() / 1e3 / chain());
}

int main(int argc, char** argv) {
    words = {argv + 1, argv + argc};
    for (int at = 0; has("restart") && at < 12; at++) cudaFree(nullptr), cudaDeviceReset();
    if (chain()) return time_a_chain(), 0;
    int n = count();
    float *in = zeros<float>(3 * n), *a = in + n, *b = a + n, *sums = zeros<float>(n / 256);
    cudaMemcpy(in, input().data(), 4 * n, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(weights, WEIGHTS, sizeof WEIGHTS);
    prepareKernel<<<n / 64, 64>>>({in, a, {2, n}});
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int turn = 0; turn < TURNS; turn++, std::swap(a, b)) smooth<<<n / 64, 64, 0, stream>>>(a, b, n);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph);
    cudaGraphLaunch(ready, stream);
    total<<<n / 256, 256, 4 * 256, stream>>>(a, sums, n);
    if (has("all")) {
        std::thread(shade_and_walk).join();
        pick<<<n / 64, 64>>>(in, zeros<int>(n), zeros<int>(1), n);
    }
    std::vector<float> partials(n / 256);
    cudaMemcpy(partials.data(), sums, 4 * partials.size(), cudaMemcpyDeviceToHost);
    return finish(partials);
}
