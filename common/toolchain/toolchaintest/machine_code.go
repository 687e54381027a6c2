package toolchaintest

import (
	"bytes"
	"debug/elf"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cudatour/common/toolchain"
)

// MachineCode returns the instructions of each function of a cubin, by its symbol.
func MachineCode(t testing.TB, compiled *toolchain.Compiled) map[string][]byte {
	t.Helper()
	image := bytes.Clone(compiled.Cubin)
	image[20] = byte(elf.EV_CURRENT) // CUDA 12 puts its own release in place of the format's version
	cubin, err := elf.NewFile(bytes.NewReader(image))
	require.NoError(t, err)
	code := map[string][]byte{}
	for _, section := range cubin.Sections {
		if symbol, isCode := strings.CutPrefix(section.Name, ".text."); isCode {
			code[symbol], err = section.Data()
			require.NoError(t, err)
		}
	}
	return code
}
