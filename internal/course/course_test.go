package course

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"cudatour/common/device"
	"cudatour/common/toolchain"
	"cudatour/common/toolchain/toolchaintest"
)

// fussy fails the test on a warning, a spill or a stage that is freed too early, and notes what it compiled.
type fussy struct {
	toolchain.Compiler
	t        *testing.T
	compiled *sync.Map
	// answered spares the cache on disk: a chapter asks for a kernel again at each of its shapes.
	answered map[string]*toolchain.Compiled
}

// heavyCompiles limits those of CUTLASS, which take 3 GB each, however many cores there are.
var heavyCompiles = make(chan struct{}, 2)

func (f fussy) Compile(r toolchain.Request) (*toolchain.Compiled, error) {
	key, err := identity(r)
	if known := f.answered[key]; known != nil || err != nil {
		return known, err
	}
	if len(r.Packages) > 0 {
		heavyCompiles <- struct{}{}
		defer func() { <-heavyCompiles }()
	}
	result, err := f.Compiler.Compile(r)
	if err == nil {
		f.answered[key] = result
		f.compiled.Store(r.File, true)
		assert.Empty(f.t, result.Warnings, "%s for %s", r.File, r.Arch)
		assert.Empty(f.t, earlyReleases(f.t, r.File, result), "%s for %s: these loads can be overtaken, and need a fence_proxy_async", r.File, r.Arch)
		for symbol, used := range result.Resources {
			assert.Zero(f.t, used.SpillStoreBytes, "%s spills for %s", symbol, r.Arch)
		}
	}
	return result, err
}

var seed = maphash.MakeSeed()

// identity is the whole request, with a hash in place of each text.
func identity(r toolchain.Request) (string, error) {
	text, headers := maphash.String(seed, r.Text), map[string]uint64{}
	for name, header := range r.Headers {
		headers[name] = maphash.String(seed, header)
	}
	r.Text, r.Headers = "", nil
	key, err := json.Marshal([]any{r, text, headers})
	return string(key), err
}

func TestEveryKernelCompilesCleanlyForEveryArchitectureThatItClaims(t *testing.T) {
	var compiled sync.Map
	for _, line := range []int{13, 12} {
		t.Run(fmt.Sprint("cuda", line), func(t *testing.T) {
			for _, arch := range device.Archs() {
				t.Run(string(arch), func(t *testing.T) {
					t.Parallel()
					answered := map[string]*toolchain.Compiled{}
					for _, c := range Chapters {
						t.Run(c.ID(), func(t *testing.T) {
							assert.NoError(t, c.Compile(fussy{toolchaintest.ForLine(t, line), t, &compiled, answered}, arch))
						})
					}
				})
			}
		})
	}
	sources, err := filepath.Glob("../../chapters/*/*/*.cu")
	require.NoError(t, err)
	require.NotEmpty(t, sources)
	for _, source := range sources {
		_, used := compiled.Load(strings.TrimPrefix(filepath.ToSlash(source), "../../"))
		standalone := filepath.Base(filepath.Dir(source)) == "standalone" // tests/course builds and runs those
		assert.True(t, used || standalone, "no chapter uses %s", source)
	}
}

func TestEveryChaptersFolderIsListed(t *testing.T) {
	mains, err := filepath.Glob("../../chapters/*/main.go")
	require.NoError(t, err)
	require.Len(t, Chapters, len(mains))
	for i, main := range mains {
		assert.Equal(t, filepath.Base(filepath.Dir(main)), Chapters[i].ID())
	}
}
