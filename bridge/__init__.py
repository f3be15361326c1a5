"""Turns Alibaba Dataphin alerts into DataMiner-style alarms."""
