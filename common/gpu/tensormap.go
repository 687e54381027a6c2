package gpu

import (
	"math/bits"
	"slices"
	"unsafe"

	"cudatour/common/device"
	"cudatour/common/diag"
)

// tensorMapTypes holds the numbers of CUtensorMapDataType. The copy engine moves any one-byte type as uint8, which is 0.
var tensorMapTypes = map[device.Type]int32{
	device.I16: 1, device.U16: 1, device.U32: 2, device.I32: 3, device.U64: 4, device.I64: 5,
	device.F16: 6, device.F32: 7, device.F64: 8, device.BF16: 9,
}

const (
	// What the L2 fetches at a miss. Twice as much slows rows that straddle such pieces, as MLA's of 1,152 bytes do.
	promoteTo128Bytes = 2  // CU_TENSOR_MAP_L2_PROMOTION_L2_128B
	packedNibbles     = 13 // CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B
)

// EncodeTensorMap is cuTensorMapEncodeTiled.
func (d *Device) EncodeTensorMap(spec device.TensorMapSpec) (device.TensorMap, error) {
	if err := spec.Check(); err != nil {
		return device.TensorMap{}, diag.Found(diag.LaunchError, "%v", err)
	}
	if d.info.Arch.Number() < 90 {
		return device.TensorMap{}, diag.Found(diag.LaunchError, "tensor maps need sm_90 or later, and this card is %s", d.info.Arch)
	}
	const size = len(device.TensorMap{})
	room := make([]byte, 2*size)
	aligned := room[-uintptr(unsafe.Pointer(&room[0]))%uintptr(size):][:size]

	rank := len(spec.Dims)
	swizzle := int32(bits.Len(uint(spec.Swizzle) / 32))
	var fill int32
	if spec.FillNaN {
		fill = 1
	}
	element := tensorMapTypes[spec.Type]
	if spec.Nibbles {
		element = packedNibbles
	}
	strides := append(convert[uint64](spec.Strides), 0) // never a null pointer, even at rank 1
	s := d.api.EncodeTiled(&aligned[0], element, uint32(rank), spec.Address, convert[uint64](spec.Dims), strides,
		convert[uint32](spec.Box), slices.Repeat([]uint32{1}, rank), 0, swizzle, promoteTo128Bytes, fill)
	return device.TensorMap(aligned), d.checkLaunch(s, "encoding a tensor map")
}

func convert[T uint32 | uint64](values []int) []T {
	converted := make([]T, len(values))
	for i, value := range values {
		converted[i] = T(value)
	}
	return converted
}
