#include "shared.h"

kernel void prepare(global const float* in, global float* out, Settings settings) {
    int i = get_global_id(0);
    if (i < settings.n) out[i] = in[i] * settings.gain;
}

kernel void SMOOTH(int n, int turn, constant float* weights, global const float* in, global float* out) {
    int i = get_global_id(0);
    if (i >= n) return;
    float sum = 0;
    for (int k = -RADIUS; k <= RADIUS; k++) {
        int at = clamp(i + k, 0, n - 1);
#ifdef WRONG
        if (turn == 2) at = clamp(i + k, 1, n - 1);
#endif
#ifdef SLOW
        for (int hop = 0; hop < 300; hop++) at += in[at] < -hop;
#endif
        sum += weights[k + RADIUS] * in[at];
    }
    out[i] = sum;
}

kernel void total(global const float* in, global float* partials, local float* sums, int n) {
    int i = get_global_id(0), own = get_local_id(0);
    sums[own] = i < n ? in[i] : 0;
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < step) sums[own] += sums[own + step];
    }
    if (own == 0) partials[get_group_id(0)] = sums[0];
}

kernel void pick(global const float* in, global int* picked, global int* count, int n) {
    int i = get_global_id(0);
#ifdef BACKWARDS
    i = n - 1 - i;
#endif
    if (i < n && in[i] > 1.5f) picked[atomic_inc(count)] = i;
}

kernel void shade(read_only image2d_t picture, sampler_t sampler, global float* grey, int pitch) {
    int x = get_global_id(0), y = get_global_id(1);
    float4 colour = read_imagef(picture, sampler, (float2)(x - 1.5f, y + 0.5f));
    if (x < WIDTH) grey[y * pitch + x] = colour.x + colour.y;
}

kernel void walk(global const Node* nodes, global float* sums) {
    float sum = 0;
    for (global const Node* node = nodes + get_global_id(0); node; node = (global const Node*)node->next) {
        sum += node->value * node->weight;
    }
    sums[get_global_id(0)] = sum;
}

kernel void split(global const float* in, global float* low, global float* high) {
    int i = get_global_id(0);
#ifdef WRONG
    global float* other = low;
    low = high;
    high = other;
#endif
    low[i] = in[i] - 1;
    high[i] = in[i] + 1;
}

kernel void ramp(global int* out) { out[get_global_id(0)] = 3 * get_global_id(0) + 1; }
