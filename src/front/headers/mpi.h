/* Stands in for a missing <mpi.h>, so that a program can be modelled without an MPI library.
   A datatype is its size in bytes. */
#pragma once
typedef int MPI_Comm, MPI_Datatype, MPI_Request, MPI_Op, MPI_Info, MPI_Group, MPI_Win, MPI_File;
typedef long MPI_Offset, MPI_Aint;
typedef struct { int MPI_SOURCE, MPI_TAG, MPI_ERROR; } MPI_Status;
enum { MPI_COMM_WORLD, MPI_COMM_SELF, MPI_COMM_NULL, MPI_REQUEST_NULL, MPI_INFO_NULL, MPI_ANY_SOURCE, MPI_ANY_TAG };
enum { MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_LAND, MPI_LOR, MPI_MINLOC, MPI_MAXLOC };
enum { MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE, MPI_MAX_PROCESSOR_NAME };
#define MPI_SUCCESS ((int)0)
#define MPI_PROC_NULL ((int)-1)
#define MPI_STATUS_IGNORE ((MPI_Status *)0)
#define MPI_STATUSES_IGNORE ((MPI_Status *)0)
#define MPI_IN_PLACE ((void *)0)
#define MPI_BYTE ((int)1)
#define MPI_CHAR ((int)1)
#define MPI_SHORT ((int)2)
#define MPI_INT ((int)4)
#define MPI_UNSIGNED ((int)4)
#define MPI_FLOAT ((int)4)
#define MPI_LONG ((int)8)
#define MPI_UNSIGNED_LONG ((int)8)
#define MPI_LONG_LONG ((int)8)
#define MPI_DOUBLE ((int)8)
#define MPI_DOUBLE_INT ((int)16)
#define MPI_DOUBLE_COMPLEX ((int)16)
