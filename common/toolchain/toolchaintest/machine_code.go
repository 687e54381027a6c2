package toolchaintest

import (
	"bytes"
	"debug/elf"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// MachineCode returns the instructions of each function of a cubin, by its symbol.
func MachineCode(t testing.TB, cubin []byte) map[string][]byte {
	t.Helper()
	image := bytes.Clone(cubin)
	image[20] = byte(elf.EV_CURRENT) // CUDA 12 puts its own release in place of the format's version
	file, err := elf.NewFile(bytes.NewReader(image))
	require.NoError(t, err)
	code := map[string][]byte{}
	for _, section := range file.Sections {
		if symbol, isCode := strings.CutPrefix(section.Name, ".text."); isCode {
			code[symbol], err = section.Data()
			require.NoError(t, err)
		}
	}
	return code
}
