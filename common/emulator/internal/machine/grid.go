package machine

import (
	"slices"
	"sync"
	"sync/atomic"

	"cudatour/common/device"
	"cudatour/common/diag"
	"cudatour/common/emulator/internal/memory"
	"cudatour/common/emulator/internal/race"
)

// Clusters run on all cores, and yet a launch always has the same result. A cluster first runs by itself,
// which only a race could make depend on timing. When it needs an atomic or a flag in global memory it is
// mute until all earlier clusters have finished or stalled, and from then on runs while no other may speak.
// If there is a race between clusters, their writes are undone and they run again on one core.

// grid is a launch in progress.
type grid struct {
	*Program
	Launch
	clusters device.Dim3
	clocks   *race.Grid
	params   *area
	workers  int

	tracked    map[*memory.Region]bool // nil for all
	areasMutex sync.Mutex
	areas      map[*memory.Region]*area

	stopped  atomic.Bool
	mistaken atomic.Bool // a buffer that is not tracked is both read and written
	crossed  atomic.Bool // two clusters have raced

	mutex     sync.Mutex
	advanced  sync.Cond
	started   int
	turn      int // the first cluster that has not had its turn to speak
	serving   bool
	ready     map[int]queued // for their turn
	free      []*cluster
	all       []*cluster
	cancelled map[int]bool // by clusterlaunchcontrol, with which there is one worker

	// These belong to whoever serves the turns.
	flags     map[uint64]race.Message
	changes   int64
	spent     float64 // steps, by the clusters that have finished
	writer    device.Writer
	fruitless int64 // the steps of clusters that stall, since one finished
	waiting   []*cluster
	children  []Child
	printed   []byte
	finding   *diag.Finding
	suspect   suspicion
}

func (p *Program) newGrid(launch Launch, workers int, tracked map[*memory.Region]bool) *grid {
	g := &grid{Program: p, Launch: launch, tracked: tracked, areas: map[*memory.Region]*area{}, ready: map[int]queued{}, flags: map[uint64]race.Message{}}
	g.clusters = device.Dim(g.Grid.X/g.Cluster.X, g.Grid.Y/g.Cluster.Y, g.Grid.Z/g.Cluster.Z)
	g.clocks = &race.Grid{WarpsPerCluster: g.Cluster.Count() * device.CeilDiv(g.Block.Count(), warpSize)}
	if g.workers, g.advanced.L = min(workers, g.clusters.Count()), &g.mutex; g.Watch != 0 || p.cancels {
		g.workers, g.cancelled = 1, map[int]bool{}
	}
	params := &memory.Region{Base: paramWindow, Data: make([]byte, p.paramBytes), Untyped: true}
	params.Tensor = device.Tensor{Name: "the kernel's parameters", Type: device.U8, Dims: []int{p.paramBytes}, Role: device.Input}
	for i, param := range p.kernel.syntax.Params {
		copy(params.Data[p.paramOffsets[param]:], launch.Args[i])
	}
	g.params = &area{Region: params, space: paramSpace}
	return g
}

func (g *grid) blockIndex(cluster, rank int) device.Dim3 {
	outer, inner := coordinates(cluster, g.clusters), coordinates(rank, g.Cluster)
	return device.Dim3{X: outer.X*g.Cluster.X + inner.X, Y: outer.Y*g.Cluster.Y + inner.Y, Z: outer.Z*g.Cluster.Z + inner.Z}
}

func (g *grid) run() {
	warps := float64(g.clusters.Count()) * float64(g.clocks.WarpsPerCluster)
	if g.spent = g.Spent + warps*startSteps; warps > maxWarps || g.exhausted() {
		g.stop(g.tooLarge())
	}
	var workers sync.WaitGroup
	for range g.workers - 1 {
		workers.Go(g.work)
	}
	g.work()
	workers.Wait()
	g.revisit(0)
	g.recycleFiles()
}

func (g *grid) work() {
	for {
		c, index := g.claim()
		if c == nil {
			return
		}
		if c.start(index); g.cancelled[index] {
			c.running = 0
		}
		g.submit(c, c.run())
	}
}

// claim returns the next index to start and the memory to run it in, or nil.
func (g *grid) claim() (*cluster, int) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for g.started >= g.turn+4*g.workers && !g.stopped.Load() {
		g.advanced.Wait()
	}
	if g.started == g.clusters.Count() || g.stopped.Load() {
		return nil, 0
	}
	if len(g.free) == 0 {
		c := newCluster(g)
		g.free, g.all = append(g.free, c), append(g.all, c)
	}
	c := g.free[len(g.free)-1]
	g.free = g.free[:len(g.free)-1]
	g.started++
	return c, g.started - 1
}

// queued is a cluster that waits for its turn, or only its steps if it has nothing left to do.
type queued struct {
	cluster *cluster
	steps   int64
}

// submit queues a cluster for its turn, and serves the turns that are due unless another worker does.
func (g *grid) submit(c *cluster, result outcome) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if result == finished && c.output.Len() == 0 && c.nursery.children == nil {
		g.ready[c.index], g.free = queued{steps: c.steps}, append(g.free, c)
	} else {
		g.ready[c.index] = queued{cluster: c}
	}
	for !g.serving {
		next, due := g.ready[g.turn]
		if !due {
			return
		}
		delete(g.ready, g.turn)
		if g.charge(next.steps); next.cluster != nil && !g.stopped.Load() {
			g.serving = true
			g.mutex.Unlock()
			if g.serve(next.cluster) {
				g.waiting = append(g.waiting, next.cluster)
				g.revisit(g.Resident - 1)
			}
			g.mutex.Lock()
			g.serving = false
		}
		g.turn++
		g.advanced.Broadcast()
	}
}

// serve lets a cluster speak, and reports whether it has stalled.
func (g *grid) serve(c *cluster) bool {
	if g.stopped.Load() {
		return false
	}
	c.speaks = true
	before := c.steps
	stalls := c.finding == nil && c.run() == stalled
	if g.fruitless += c.steps - before; !stalls {
		g.fruitless = 0
	} else if g.fruitless > g.MaxSteps {
		c.finding = c.endless()
	}
	return g.retire(c, stalls)
}

// retire takes a cluster's output and finding, and its memory unless it stalls. It returns stalls.
func (g *grid) retire(c *cluster, stalls bool) bool {
	g.print(c)
	g.adopt(c)
	switch suspected := c.finding != nil && c.finding == c.suspect.finding; {
	case suspected && c.suspect.area.space == globalSpace && max(c.steps, g.fruitless) <= g.MaxSteps: // a later cluster may write it
		if g.suspect.finding == nil {
			g.suspect = c.suspect
		}
	case c.finding != nil:
		if c.raced == g.suspect.area {
			g.suspect = suspicion{}
		}
		g.stop(c.finding)
	}
	if !stalls {
		g.charge(c.steps)
		g.mutex.Lock()
		g.free = append(g.free, c)
		g.mutex.Unlock()
	}
	return stalls
}

func (g *grid) stop(finding *diag.Finding) {
	g.finding = finding
	g.stopped.Store(true)
}

// revisit serves the stalled clusters in turn until no more than keep of them are left.
func (g *grid) revisit(keep int) {
	for len(g.waiting) > keep && !g.stopped.Load() {
		g.waiting = slices.DeleteFunc(g.waiting, func(c *cluster) bool { return !g.serve(c) })
		if len(g.waiting) > keep && !g.stopped.Load() && !slices.ContainsFunc(g.waiting, func(c *cluster) bool { return !c.frozen() }) {
			g.stop(g.waiting[0].deadlock(g.unstarted(keep)))
		}
	}
}
