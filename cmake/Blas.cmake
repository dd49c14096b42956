# Chooses the BLAS that is opened at the first product: see ops/kernels/blas.h.

set(REGRAFT_OPENBLAS "" CACHE PATH "For a wheel: the folder in which scipy-openblas32 is installed")
if(SKBUILD AND NOT REGRAFT_OPENBLAS AND NOT CMAKE_CROSSCOMPILING)
  execute_process(
    COMMAND ${Python3_EXECUTABLE} -c
      "import importlib.metadata as m; print(m.distribution('scipy-openblas32').locate_file(''))"
    OUTPUT_VARIABLE REGRAFT_OPENBLAS OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  file(TO_CMAKE_PATH "${REGRAFT_OPENBLAS}" REGRAFT_OPENBLAS)
endif()

if(APPLE)
  set(blas_library /System/Library/Frameworks/Accelerate.framework/Accelerate)
elseif(SKBUILD AND REGRAFT_OPENBLAS)
  set(folder ${REGRAFT_OPENBLAS}/scipy_openblas32/lib)
  file(GLOB openblas_files ${folder}/*.so* ${folder}/*.dll)
  string(REGEX MATCH "[a-z]*scipy_openblas\\.(so|dll)" name "${openblas_files}")
  if(NOT name)
    message(FATAL_ERROR "${folder} has no OpenBLAS")
  endif()
  set(blas_library ./openblas/${name})
  set(blas_prefix scipy_)
elseif(WIN32)
  set(blas_library libopenblas.dll)
else()
  set(blas_library libopenblas.so.0)
endif()
