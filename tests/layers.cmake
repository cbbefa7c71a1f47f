# Fails when a file includes a header that lies below its own layer, or lies in no layer. SOURCE is the repository's root.
cmake_minimum_required(VERSION 3.25)

# From the top down. A folder's own headers are its face, so they may come before the folders in it, and its sources after.
set(layers
    oracle/* stats/*
    adapters/*.hpp adapters/builtin/* adapters/device/* adapters/files/* adapters/pipe/* adapters/*.c*
    properties/*.hpp properties/contract/* properties/ledger/* properties/cases/* properties/run/* properties/findings/*
    properties/counting/* properties/sampling/* properties/checks/* properties/calls/* properties/exhaustive/*
    properties/dependence/*.hpp properties/dependence/reuse/* properties/dependence/*.cpp
    properties/tensor/* properties/figures/* properties/accumulation/* properties/stages/*
    properties/cast/* properties/arithmetic/* properties/estimator/* properties/optimizer/*
    properties/quantiser/blocks/* properties/quantiser/checks/* properties/quantiser/*
    properties/capture/rows/* properties/capture/probability/* properties/capture/dependence/* properties/capture/*
    properties/*.cpp
    reports/*.hpp reports/html/* reports/*.cpp
    request/* audit/* sharing/* supervisor/* suite/* mpi/* api/* cli/* python/*.?pp)

# What some may not include although it lies above them.
set(barred_from_stats "^oracle/")
set(barred_from_adapters "^stats/")
set(barred_from_reports "^(oracle|stats|adapters|properties)/")
set(open_to_reports properties/result.hpp)
set(barred_from_request "^reports/")
set(barred_from_suite "^(sharing|supervisor)/")
set(barred_from_api "^(sharing|supervisor|suite)/")
set(barred_from_cli "^api/")

set(above sraudit.hpp rapidcheck.hpp)
set(folders "")
foreach(layer ${layers})
  file(GLOB files LIST_DIRECTORIES false RELATIVE ${SOURCE} ${SOURCE}/${layer})
  if(NOT files)
    message(SEND_ERROR "${layer} is empty")
  endif()
  list(APPEND above ${files})
  string(REGEX MATCH "^[a-z]+" folder ${layer})
  list(APPEND folders ${SOURCE}/${folder}/*.?pp)
  foreach(path ${files})
    file(STRINGS ${SOURCE}/${path} headers REGEX "^#include <sraudit/")
    list(TRANSFORM headers REPLACE ".*<sraudit/(.*)>.*" "\\1")
    list(REMOVE_ITEM headers ${open_to_${folder}} "")
    foreach(header ${headers})
      if(NOT header IN_LIST above OR (DEFINED barred_from_${folder} AND header MATCHES "${barred_from_${folder}}"))
        message(SEND_ERROR "${path} must not include ${header}")
      endif()
    endforeach()
  endforeach()
endforeach()

file(GLOB_RECURSE unplaced RELATIVE ${SOURCE} ${folders})
list(REMOVE_ITEM unplaced ${above})
if(unplaced)
  message(SEND_ERROR "These lie in no layer: ${unplaced}")
endif()
