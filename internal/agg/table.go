package agg

import (
	"slices"
	"sync"
)

// Functions returns every aggregate function.
func Functions() []*Function {
	return []*Function{
		count(), countIf(), sum(), avg(), product(), minimum(), maximum(),
		boolAnd(), boolOr(), bitAnd(), bitOr(), bitXor(),
		first(), last(), anyValue(), argMin(), argMax(), arrayAgg(), stringAgg(),
		median(), quantileCont(), quantileDisc(), mode(),
		varSamp(), varPop(), stddevSamp(), stddevPop(), covarSamp(), covarPop(), corr(),
		regrSlope(), regrIntercept(), regrR2(), regrCount(), regrAvgX(), regrAvgY(),
		approxCountDistinct(), approxQuantile(), frequencyMoment(), histogram(), sample(), wavelet(),
		distinctSketch(), frequencySketch(), quantileSketch(), merge(),
		frequentItems(),
		frequentItemsets(), associationRules(), contrastItemsets(),
		pca(), kmeans(), correlations(),
	}
}

// declared is built on first use, since binding one query looks up many names.
var declared = sync.OnceValue(Functions)

// Lookup returns the function with this lower-case name or alias, or nil. The caller must not change it.
func Lookup(name string) *Function {
	for _, f := range declared() {
		if f.Name == name || slices.Contains(f.Aliases, name) {
			return f
		}
	}
	return nil
}
