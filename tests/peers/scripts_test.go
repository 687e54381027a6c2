package peers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"cudatour/common/chapter"
	"cudatour/common/report"
	"cudatour/internal/course"
	"cudatour/tests/internal/built"
)

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	require.NoError(t, err)
	return path
}

// python runs a script with the stand-in for PyTorch.
func python(t *testing.T, script string, env []string, args ...string) built.Result {
	t.Helper()
	env = append(env, "PYTHONDONTWRITEBYTECODE=1", "PYTHONPATH="+absolute(t, "testdata")+":"+absolute(t, "../../benchmarks/peers"))
	return built.Run(t, "python3", env, append([]string{absolute(t, script)}, args...)...)
}

// timed runs testdata/script.py with those peers, and returns each one's time or why it has none.
func timed(t *testing.T, peers string, flags ...string) (outcomes []string, result built.Result) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "peers.json")
	result = python(t, "testdata/script.py", []string{"CARD=Made-up", "PEERS=" + peers}, append(flags, path)...)
	file, err := report.ReadPeers(path)
	require.NoError(t, err, result.Stderr)
	assert.Equal(t, "Made-up", file.Card)
	for _, row := range file.Rows {
		outcomes = append(outcomes, fmt.Sprintf("%s %g %s", row.Peer, row.TimeUS, row.Skipped))
	}
	return outcomes, result
}

func TestATimeIsTheMedianOfRunsThatEachFollowAFlush(t *testing.T) {
	outcomes, result := timed(t, "long,quick slow", "--wait")
	assert.Equal(t, []string{"quick 500 ", "slow 100000 ", "long 1e+06 "}, outcomes)
	assert.Zero(t, result.Status)
}

func TestATrialMayHideMoreOfPythonsTime(t *testing.T) {
	outcomes, _ := timed(t, "dawdles,dawdles-hidden")
	assert.Equal(t, []string{"dawdles 4500 ", "dawdles-hidden 500 "}, outcomes)
}

func TestAPeersFailureCostsOnlyTheRowsOfItsProcess(t *testing.T) {
	outcomes, _ := timed(t, "raises,wrong,nan,quick crashes,next last")
	assert.Equal(t, []string{
		"raises 0 ValueError: no kernel",
		"wrong 0 its result is wrong: a row is off by 10% of its length",
		"nan 0 its result is wrong: a row is off by nan% of its length",
		"quick 500 ",
		"crashes 0 its process ended with status 7",
		"next 0 its process ended with status 7",
		"last 500 ",
	}, outcomes)

	outcomes, result := timed(t, "hangs")
	assert.Contains(t, outcomes[0], "its process was stopped")
	assert.Equal(t, 3, result.Status)
}

func TestAStoppedScriptLeavesTheRowsThatItHasTimed(t *testing.T) {
	outcomes, result := timed(t, "quick interrupts")
	assert.Equal(t, []string{"quick 500 ", "interrupts 0 the script was stopped before this row"}, outcomes)
	assert.Equal(t, 143, result.Status)
}

func TestWarmingPreparesAllButTheHeavyJobs(t *testing.T) {
	result := python(t, "testdata/script.py", []string{"CARD=Made-up", "PEERS=long,quick"}, "--warm")
	assert.Equal(t, built.Result{Stdout: "prepared quick\n"}, result)
}

func TestWithoutAGPUOrAPlaceToWriteAScriptSaysSo(t *testing.T) {
	for _, script := range scripts {
		path := filepath.Join(t.TempDir(), "peers.json")
		result := python(t, script, []string{"CARD="}, path)
		assert.Equal(t, built.Result{Stderr: "the peers need PyTorch and a GPU (RuntimeError: no driver)\n", Status: 3}, result)
		assert.NoFileExists(t, path)

		result = python(t, script, nil, "absent/peers.json")
		assert.Equal(t, 2, result.Status)
		assert.Contains(t, result.Stderr, "cannot write absent/peers.json")
	}
}

var scripts = []string{"../../benchmarks/peers/attention.py", "../../benchmarks/peers/deepgemm.py", "../../benchmarks/peers/moe.py", "../../benchmarks/peers/triton_launch.py",
	"../../benchmarks/peers/generate.py"}

func listed(t *testing.T) (rows []report.PeerRow) {
	t.Helper()
	for _, script := range scripts {
		path := filepath.Join(t.TempDir(), "listed.json")
		require.NoError(t, os.WriteFile(path, []byte(python(t, script, nil, "--list").Stdout), 0o644))
		file, err := report.ReadPeers(path)
		require.NoError(t, err)
		rows = append(rows, file.Rows...)
	}
	return rows
}

// timedPoints lists the course's timed shapes, by problem.
func timedPoints() map[string][]chapter.Point {
	points := map[string][]chapter.Point{}
	for _, c := range course.Chapters {
		for _, section := range c.Sections {
			switch s := section.(type) {
			case *chapter.Comparison:
				points[s.Problem.Name] = append(points[s.Problem.Name], chapter.Point{Shape: s.Timed, Targets: s.Targets})
			case *chapter.Contest:
				for _, part := range s.Parts {
					points[part.Problem.Name] = append(points[part.Problem.Name], chapter.Point{Shape: part.Timed, Targets: part.Targets})
				}
			case *chapter.Sweep:
				points[s.Problem.Name] = append(points[s.Problem.Name], s.Points...)
			case *chapter.Growth:
				for _, curve := range s.Curves {
					for _, length := range s.Timed {
						point := chapter.Point{Shape: curve.Timed(length), Targets: map[string]report.Target{curve.Name: curve.Targets[length]}}
						points[curve.Problem.Name] = append(points[curve.Problem.Name], point)
					}
				}
			}
		}
	}
	return points
}

func TestTheScriptsTimeTheChaptersOwnShapesAndEveryPeerThatATargetNames(t *testing.T) {
	rows, points := listed(t), timedPoints()
	for _, row := range rows {
		assert.True(t, row.Peer.Known(), row.Peer)
		assert.True(t, slices.ContainsFunc(points[row.Problem], func(p chapter.Point) bool { return row.At(row.Problem, p.Shape) }),
			"no chapter times %s at %v", row.Problem, row.Shape)
	}
	for name, all := range points {
		for _, point := range all {
			for kernel, first := range point.Targets {
				for target := &first; target != nil; target = target.Otherwise {
					for _, peer := range target.Peers() {
						assert.True(t, slices.ContainsFunc(rows, func(row report.PeerRow) bool { return row.Peer == peer && row.At(name, point.Shape) }),
							"no script times %s for %s on %s at %v", peer, kernel, name, point.Shape)
					}
				}
			}
		}
	}
}
