from clsize.tuning.knobs import descend, order_class

OPTIONS = {"unroll": [2, 8], "vector_bytes": [16, 64]}


def timer(factors):
    """Two workloads. `factors` gives what a knob's value does to each."""

    def time(setting):
        times = [1.0, 1.0]
        for knob in setting:
            times = [t * f for t, f in zip(times, factors.get(knob, (1, 1)), strict=True)]
        return times

    return time


def test_each_knob_is_turned_in_turn():
    time = timer({("unroll", 8): (0.8, 0.8), ("vector_bytes", 64): (0.5, 0.5)})
    best, ratio = descend(OPTIONS, time, lambda: True)
    assert (dict(best), round(ratio, 6)) == ({"unroll": 8, "vector_bytes": 64}, 0.4)


def test_a_gain_at_another_workloads_expense_is_refused():
    assert descend(OPTIONS, timer({("unroll", 8): (0.3, 1.2)}), lambda: True) == ((), 1.0)


def test_nothing_new_is_built_once_time_is_up():
    assert descend(OPTIONS, timer({("unroll", 8): (0.5, 0.5)}), lambda: False) == ((), 1.0)


def test_orders_share_a_class_up_to_a_power_of_two():
    assert [order_class(n) for n in (8, 9, 16)] == ["up to 8", "up to 16", "up to 16"]
