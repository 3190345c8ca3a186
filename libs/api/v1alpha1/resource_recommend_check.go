package v1alpha1

// Check parses the quantities. The other rules are Katalyst's, which stores an object that breaks
// them and says so in its status: see package libs/sizing/policy.
func (x *ContainerControlledResourcesPolicy) Check() []Violation {
	var vs violations
	vs.quantity("minAllowed", x.GetMinAllowed())
	vs.quantity("maxAllowed", x.GetMaxAllowed())
	return vs
}

// Foreign reports whether the object is for another recommender, whose status it is to write.
func (x *ResourceRecommend) Foreign() bool {
	name := x.GetSpec().GetResourcePolicy().GetAlgorithmPolicy().GetRecommender()
	return name != "" && name != "default"
}
