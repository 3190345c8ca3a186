package main

var suites = []suite{}
