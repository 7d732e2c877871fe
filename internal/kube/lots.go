package kube

// The caveats of a decision that rests on a sample. They are not gaps in the model: a seeded scheduler draws the sample.
const (
	SampledNodes   = "more than 100 nodes fit: a default kube-scheduler scores a sample of them, and may pick another"
	SampledVictims = "more than 100 nodes are full: kube-scheduler looks for victims on a sample of them, and may pick another"
)

// A Lot is a random number that depends on a seed and on what it is drawn for, and on no earlier draw.
type Lot uint64

// For returns the lot for something more particular.
func (l Lot) For(names ...string) Lot {
	for _, name := range names {
		l = l.With(TokenOf(name))
	}
	return l
}

// A Token stands for a name for which many lots are drawn.
type Token uint64

// TokenOf returns a name's.
func TokenOf(name string) Token { return Token(digest(name)) }

// With is [Lot.For] for the name with this token.
func (l Lot) With(t Token) Lot {
	// The finaliser of SplitMix64, so that every bit depends on every other.
	l += Lot(t) + 0x9e3779b97f4a7c15
	l = (l ^ l>>30) * 0xbf58476d1ce4e5b9
	l = (l ^ l>>27) * 0x94d049bb133111eb
	return l ^ l>>31
}

// Below returns a number from 0 to n-1.
func (l Lot) Below(n int) int { return int(l % Lot(n)) }
