package schedule

import "fmt"

// A ShapePoint gives a Score from 0 to 10 at a Utilization from 0 to 100.
// A curve is straight between its points, which are in order of Utilization, and flat beyond them.
type ShapePoint struct {
	Utilization, Score int64
}

const maxShapeScore = 10

func checkShape(shape []ShapePoint) error {
	for i, p := range shape {
		switch {
		case p.Utilization < 0 || p.Utilization > 100 || p.Score < 0 || p.Score > maxShapeScore:
			const format = "point %d of Shape: Utilization must be from 0 to 100, and Score from 0 to %d"
			return fmt.Errorf(format, i, maxShapeScore)
		case i > 0 && p.Utilization <= shape[i-1].Utilization:
			return fmt.Errorf("point %d of Shape: Utilization must rise from point to point", i)
		}
	}
	return nil
}

// curve returns a shape's score, from 0 to MaxScore, at each utilization.
func curve(shape []ShapePoint) (scores [101]int64) {
	const scale = MaxScore / maxShapeScore
	next := 0
	for u := range int64(len(scores)) {
		if next < len(shape) && u > shape[next].Utilization {
			next++
		}
		if next == 0 || next == len(shape) {
			scores[u] = scale * shape[max(next-1, 0)].Score
			continue
		}
		a, b := shape[next-1], shape[next]
		scores[u] = scale*a.Score + scale*(b.Score-a.Score)*(u-a.Utilization)/(b.Utilization-a.Utilization)
	}
	return scores
}
