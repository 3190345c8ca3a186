package recommenderbench

import (
	"math"
	"time"

	"k8s.io/autoscaler/vertical-pod-autoscaler/pkg/recommender/logic"
	"k8s.io/autoscaler/vertical-pod-autoscaler/pkg/recommender/model"

	"keelson.dev/keelson/libs/sizing"
	"keelson.dev/keelson/libs/sizing/trace"
)

// stock has the defaults of the flags of VPA's recommender.
var stock = logic.CreatePodResourceRecommender(logic.RecommendationConfig{
	SafetyMarginFraction: 0.15, PodMinCPUMillicores: 25, PodMinMemoryMb: 250,
	TargetCPUPercentile: 0.9, LowerBoundCPUPercentile: 0.5, UpperBoundCPUPercentile: 0.95, ConfidenceIntervalCPU: 24 * time.Hour,
	TargetMemoryPercentile: 0.9, LowerBoundMemoryPercentile: 0.5, UpperBoundMemoryPercentile: 0.95, ConfidenceIntervalMemory: 24 * time.Hour,
})

// vpa is VPA's own estimator for one container, without its cluster state and its updater.
type vpa struct {
	aggregate *model.AggregateContainerState
	container *model.ContainerState
}

// NewVPA returns stock VPA as a recommender.
func NewVPA() trace.Recommender {
	aggregate := model.NewAggregateContainerState()
	return &vpa{aggregate, model.NewContainerState(nil, aggregate)}
}

func (v *vpa) Add(s trace.Sample) {
	at := time.Unix(s.Time, 0)
	if cores := s.Usage[sizing.CPU]; !math.IsNaN(cores) {
		v.container.AddSample(&model.ContainerUsageSample{MeasureStart: at, Usage: model.CPUAmountFromCores(cores), Resource: model.ResourceCPU})
	}
	if bytes := s.Usage[sizing.Memory]; !math.IsNaN(bytes) {
		v.container.AddSample(&model.ContainerUsageSample{MeasureStart: at, Usage: model.MemoryAmountFromBytes(bytes), Resource: model.ResourceMemory})
	}
}

func (v *vpa) Request(r sizing.Resource) float64 {
	target := stock.GetRecommendedPodResources(model.ContainerNameToAggregateStateMap{"": v.aggregate})[""].Target
	if r == sizing.CPU {
		return model.CoresFromCPUAmount(target[model.ResourceCPU])
	}
	return model.BytesFromMemoryAmount(target[model.ResourceMemory])
}
