package bench

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"cudatour/common/command"
	"cudatour/common/diag"
	"cudatour/common/report"
	"cudatour/internal/course"
	"cudatour/internal/plain"
)

// comparison is the document of --compare.
type comparison struct {
	Schema      int           `json:"schema"`
	Status      report.Status `json:"status"`
	Regressions int           `json:"regressions"`
	Rows        []rowChange   `json:"rows"`
	Notes       []string      `json:"notes,omitempty"`
}

func compareFiles(w io.Writer, asJSON bool, oldPath, newPath string, named []string) error {
	chapters, chapterErr := course.Choose(named)
	before, oldErr := readFile(oldPath)
	after, newErr := readFile(newPath)
	if err := cmp.Or(oldErr, newErr, chapterErr); err != nil {
		return err
	}
	c, ids := &comparison{Schema: schema, Status: report.Pass}, course.IDs(chapters)
	if named == nil {
		ids = c.choose(before, after)
	}
	if err := checkComparable(before, after, ids); err != nil {
		return err
	}
	for _, id := range ids {
		c.add(before.Best(id), after.latest(id))
	}
	if len(c.Rows) == 0 {
		return diag.Usagef("%s and %s have no rows to compare", oldPath, newPath)
	}
	status := diag.ExitOK
	if c.Regressions > 0 {
		c.Status, status = report.Fail, diag.ExitFailed
	}
	if asJSON {
		return cmp.Or(report.WriteJSON(w, c), command.Exit(status))
	}
	return cmp.Or(c.write(w), command.Exit(status))
}

// choose returns the earlier file's chapters, less those that the later runs were told to leave out.
func (c *comparison) choose(before, after *File) (ids []string) {
	var alone []string
	for _, record := range slices.Concat(before.Chapters, after.Chapters) {
		id := record.Chapter
		asked := slices.ContainsFunc(after.Chapters, func(r Record) bool {
			return r.Chapter == id || r.Run == nil || r.Run.Only == nil || slices.Contains(r.Run.Only, id)
		})
		switch {
		case slices.Contains(ids, id) || slices.Contains(alone, id):
		case asked && before.Best(id) != nil:
			ids = append(ids, id)
		default:
			alone = append(alone, id)
		}
	}
	if alone != nil {
		c.Notes = append(c.Notes, "not compared, since only one of the two ran them: chapters "+strings.Join(alone, ", "))
	}
	return ids
}

func checkComparable(before, after *File, ids []string) error {
	var alike []string
	var unlike error
	for _, id := range ids {
		switch old, now := before.Best(id), after.latest(id); {
		case old == nil:
			return diag.Usagef("OLD has no chapter %s", id)
		case now == nil:
		case cardName(old.Card) == cardName(now.Card):
			alike = append(alike, id)
		case unlike == nil:
			unlike = diag.Usagef("chapter %s ran on different cards: on the %s in OLD, and on the %s in NEW", id, plain.Line(cardName(old.Card)), plain.Line(cardName(now.Card)))
		}
	}
	if unlike != nil && alike != nil {
		return diag.Usagef("%w; to compare the chapters that share a card, add: %s", unlike, strings.Join(alike, " "))
	}
	return unlike
}

func (c *comparison) add(before, after *Record) {
	if before.Error != "" {
		c.Notes = append(c.Notes, fmt.Sprintf("chapter %s is incomplete in OLD, and the rows that it lacks are not compared: %s", before.Chapter, before.Error))
	}
	changes := []rowChange{{Chapter: before.Chapter}}
	if after == nil {
		changes[0].note(vanished, "NEW has no such chapter")
	} else {
		changes = changesOf(before, after)
		if note := setupChange(before, after); note != "" && !slices.Contains(c.Notes, note) {
			c.Notes = append(c.Notes, note)
		}
		for _, peer := range lostPeers(before, after) {
			c.Notes = append(c.Notes, fmt.Sprintf("chapter %s has times of %s in OLD that NEW lacks", before.Chapter, peer))
		}
	}
	for _, change := range changes {
		if c.Rows = append(c.Rows, change); change.Regression {
			c.Regressions++
		}
	}
}

// lostPeers lists those that have a time beside a row in the earlier record, and none beside that row in the later.
func lostPeers(before, after *Record) (lost []report.Peer) {
	for _, old := range before.Rows {
		i := slices.IndexFunc(after.Rows, sameRowAs(old))
		for _, had := range old.Peers {
			if i < 0 || had.TimeUS == 0 || slices.Contains(lost, had.Peer) {
				continue
			}
			if has := after.Rows[i].Rival(had.Peer); has == nil || has.TimeUS == 0 {
				lost = append(lost, had.Peer)
			}
		}
	}
	return lost
}

// setupChange says what but the code could be the cause of a change.
func setupChange(before, after *Record) string {
	if before.Run == nil || after.Run == nil {
		return ""
	}
	old, now := before.Run, after.Run
	var changes []string
	for _, part := range [][3]string{{"the driver", old.Driver, now.Driver}, {"CUDA", old.Toolkit.CUDA, now.Toolkit.CUDA}, {"cuBLAS", old.Toolkit.CuBLAS, now.Toolkit.CuBLAS}} {
		if part[1] != part[2] {
			changes = append(changes, fmt.Sprintf("%s went from %s to %s", part[0], cmp.Or(part[1], "unknown"), cmp.Or(part[2], "unknown")))
		}
	}
	return strings.Join(changes, ", ")
}

// write lists the rows that have changed, the regressions last.
func (c *comparison) write(w io.Writer) error {
	var cells [][]string
	counts := map[verdict]int{}
	for _, regressions := range []bool{false, true} {
		for _, row := range c.Rows {
			if row.Regression != regressions {
				continue
			}
			if counts[row.Verdict]++; row.Verdict != same && row.Verdict != added {
				cells = append(cells, []string{row.Chapter, plain.Line(row.Kernel), plain.Line(row.Shape.String()), string(row.Verdict), plain.Line(row.Detail)})
			}
		}
	}
	if cells != nil {
		if err := report.Table(w, 5, []string{"chapter", "kernel", "shape", "verdict", "change"}, cells); err != nil {
			return err
		}
	}
	for _, note := range c.Notes {
		fmt.Fprintln(w, "", plain.Line(note))
	}
	_, err := fmt.Fprintf(w, "%s: %d regressed, %d the same, %d better, %d slower with the baseline, %d new\n",
		c.Status, c.Regressions, counts[same], counts[better], counts[cardSlowed], counts[added])
	return err
}
