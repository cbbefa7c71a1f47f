#pragma once

// All that a test needs, as <sraudit/sraudit.hpp>. RapidCheck's generators and properties are in
// <sraudit/rapidcheck.hpp>.

#include <sraudit/api/callable.hpp>
#include <sraudit/api/matchers.hpp>
#include <sraudit/api/unbiased.hpp>
#include <sraudit/audit/audit.hpp>
#include <sraudit/oracle/bias.hpp>
#include <sraudit/oracle/format_names.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/oracle/profile.hpp>
#include <sraudit/properties/capture.hpp>
#include <sraudit/reports/combination.hpp>
#include <sraudit/reports/html.hpp>
#include <sraudit/reports/json.hpp>
#include <sraudit/reports/junit.hpp>
#include <sraudit/reports/markdown.hpp>
#include <sraudit/reports/text.hpp>
#include <sraudit/stats/binomial.hpp>
#include <sraudit/stats/budget.hpp>
#include <sraudit/stats/dependence.hpp>
#include <sraudit/stats/model.hpp>
