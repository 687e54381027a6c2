// Stands in for libcuda.so.1: each call becomes a line to the test, which answers with a status and a value.
// It is built against NVIDIA's cuda.h, so a caller must get the real symbols, structs and numbers right.
#include <cuda.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>

static std::string answer;

template <typename... Words>
static CUresult ask(Words... words) {
    static std::ofstream requests(getenv("DRIVER_REQUESTS"), std::ios::app);
    static std::ifstream replies(getenv("DRIVER_REPLIES"));
    ((requests << words << ' '), ...) << std::endl;
    int status = CUDA_ERROR_UNKNOWN;
    std::getline(replies >> status, answer);
    answer.erase(0, 1);
    return CUresult(status);
}

template <typename T>
static CUresult answered(T* value, CUresult status) {
    if (status == CUDA_SUCCESS) *value = T(std::stoull(answer));
    return status;
}

static std::string hex(const void* data, size_t size) {
    std::string text = "x";
    for (size_t i = 0; i < size; i++) {
        for (int shift : {4, 0}) text += "0123456789abcdef"[static_cast<const unsigned char*>(data)[i] >> shift & 15];
    }
    return text;
}

static CUresult answered_bytes(void* data, size_t size, CUresult status) {
    for (size_t i = 0; i < size && status == CUDA_SUCCESS; i++)
        static_cast<unsigned char*>(data)[i] = std::stoi(answer.substr(2 * i, 2), nullptr, 16);
    return status;
}

template <typename T>
static std::string listed(const T* values, size_t count) {
    std::string text = ",";
    for (size_t i = 0; i < count; i++) text += std::to_string(values[i]) + ",";
    return text;
}

CUresult cuGetErrorString(CUresult, const char** text) {
    *text = answer.c_str();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* card) {
    *card = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) return answered(value, ask("major"));
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) return answered(value, ask("minor"));
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
    std::string ptx = static_cast<const char*>(image);
    return answered(module, ask("load", hex(ptx.data(), ptx.size())));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* symbol) {
    return answered(function, ask("function", size_t(module), symbol));
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_ERROR_INVALID_VALUE;
    return answered(value, ask("allowed", size_t(function)));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_ERROR_INVALID_VALUE;
    return ask("allow", size_t(function), value);
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) { return answered(address, ask("alloc", size)); }

CUresult cuMemsetD8Async(CUdeviceptr at, unsigned char value, size_t size, CUstream stream) {
    return stream ? CUDA_ERROR_INVALID_HANDLE : ask("fill", at, int(value), size);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return stream ? CUDA_ERROR_INVALID_HANDLE : ask("copy", to, from, size);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) { return ask("write", to, hex(from, size)); }

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
    return answered_bytes(to, size, ask("read", from, size));
}

static const char* name_of(CUtensorMapDataType type) {
    switch (type) {
        case CU_TENSOR_MAP_DATA_TYPE_UINT8:
            return "unsigned_char";
        case CU_TENSOR_MAP_DATA_TYPE_UINT16:
            return "unsigned_short";
        case CU_TENSOR_MAP_DATA_TYPE_UINT32:
            return "unsigned";
        case CU_TENSOR_MAP_DATA_TYPE_INT32:
            return "int";
        case CU_TENSOR_MAP_DATA_TYPE_UINT64:
            return "unsigned_long_long";
        case CU_TENSOR_MAP_DATA_TYPE_FLOAT16:
            return "__half";
        case CU_TENSOR_MAP_DATA_TYPE_FLOAT32:
            return "float";
        case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16:
            return "__nv_bfloat16";
        default:
            return "other";
    }
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank, void* address,
                                const cuuint64_t* dims, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    bool as_the_harness = size_t(map) % 64 == 0 && interleave == CU_TENSOR_MAP_INTERLEAVE_NONE &&
                          promotion == CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
    for (cuuint32_t i = 0; i < rank; i++) as_the_harness &= steps[i] == 1;
    if (!as_the_harness) return CUDA_ERROR_INVALID_VALUE;
    int span = swizzle == CU_TENSOR_MAP_SWIZZLE_128B  ? 128
               : swizzle == CU_TENSOR_MAP_SWIZZLE_64B ? 64
               : swizzle == CU_TENSOR_MAP_SWIZZLE_32B ? 32
                                                      : swizzle;
    return answered_bytes(map, sizeof *map,
                          ask("map", name_of(type), size_t(address), listed(dims, rank), listed(strides, rank - 1),
                              listed(box, rank), span, fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** args, void** extra) {
    if (config->hStream || extra || ask("sizes", size_t(function))) return CUDA_ERROR_INVALID_VALUE;
    std::string values;
    std::istringstream sizes(answer);
    for (size_t size; sizes >> size; args++) values += hex(*args, size) + " ";

    unsigned cluster[3] = {}, cooperative = 0, overlaps = 0;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttributeValue& value = config->attrs[i].value;
        switch (config->attrs[i].id) {
            case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
                cluster[0] = value.clusterDim.x, cluster[1] = value.clusterDim.y, cluster[2] = value.clusterDim.z;
                break;
            case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
                cooperative = value.cooperative;
                break;
            case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
                overlaps = value.programmaticStreamSerializationAllowed;
                break;
            default:
                return CUDA_ERROR_INVALID_VALUE;
        }
    }
    unsigned grid[] = {config->gridDimX, config->gridDimY, config->gridDimZ};
    unsigned block[] = {config->blockDimX, config->blockDimY, config->blockDimZ};
    return ask("launch", size_t(function), listed(grid, 3), listed(block, 3), config->sharedMemBytes,
               listed(cluster, 3), cooperative, overlaps, values);
}
