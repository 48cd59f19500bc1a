cmake_minimum_required(VERSION 3.21)
project(nav2_msgs)
include(../generate.cmake)
